/* A case in words, to debug from. */
#include <inttypes.h>

#include "case.h"

enum { MOST_OPERANDS_SHOWN = 16 };

static const char *const policies[] = {"error", "skip", "wrap"};
static const char *const formats[] = {"CSR", "CSC", "COO"};

static void print_list(FILE *file, const char *label, const int64_t *items, int count) {
    fprintf(file, " %s (", label);
    for (int i = 0; i < count; i++)
        fprintf(file, "%s%" PRId64, i ? ", " : "", items[i]);
    fprintf(file, ")");
}

static void print_operand(FILE *file, const operand *tensor) {
    fprintf(file, "  %-12s %-4s", tensor->name, samesum_dtype_name(tensor->dtype));
    print_list(file, "shape", tensor->shape.at, tensor->shape.rank);
    print_list(file, "strides", tensor->strides, tensor->shape.rank);
    fprintf(file, " offset %" PRId64 "%s\n", tensor->offset,
            tensor->is_complex ? ", the parts of complex numbers" : "");
}

static void print_options(FILE *file, const test_case *c) {
    if (c->tolerance.size) {
        fprintf(file, "  rtol %g, atol %g, ulps %" PRIu64 ", equal_nan %d, %s\n", c->tolerance.rtol,
                c->tolerance.atol, c->tolerance.ulps, c->tolerance.equal_nan,
                c->waits ? "waits" : "does not wait");
        return;
    }
    fprintf(file, "  axis %d, %s, alpha %g, bounds %s, %s%s%s\n", c->axis,
            c->accumulate ? "accumulates" : "writes", c->options.alpha, policies[c->options.bounds],
            c->options.ordered ? "ordered" : "unordered", c->options.exact ? ", exact" : "",
            c->a == c->out.values ? ", a is out" : "");
}

static void print_index(FILE *file, const test_case *c) {
    static const char *const forms[] = {
        [INDEX_UNSORTED] = "", [INDEX_SORTED] = ", sorted", [INDEX_OFFSETS] = " from offsets"};
    const char *unplanned = c->per_element ? "an index for each element" : "no plan";
    fprintf(file, "  %s%s", c->planned ? "a plan" : unplanned, forms[c->index_form]);
    if (c->index_form == INDEX_OFFSETS)
        fprintf(file, " for %" PRId64 " entries", c->offsets_end);
    fprintf(file, ", bounds %s,", policies[c->index_bounds]);
    print_list(file, "extents", c->extents.at, c->extents.rank);
    fprintf(file, "\n");
}

void case_print(FILE *file, const test_case *c) {
    fprintf(file, "%s %s, seed 0x%016" PRIx64 ", expecting status %d%s\n",
            case_operation_name(c->operation), samesum_dtype_name(c->dtype), c->seed, c->status,
            c->one_buffer ? ", all in one buffer" : "");
    print_options(file, c);
    if (c->index)
        print_index(file, c);
    if (c->sketch.nnz)
        fprintf(file,
                "  in_dim %" PRId64 ", out_dim %" PRId64 ", nnz %" PRId64 ", offset %" PRId64 "\n",
                c->sketch.in_dim, c->sketch.out_dim, c->sketch.nnz, c->options.offset);
    if (c->x.rows || c->out.rows)
        fprintf(file, "  num_rows %" PRId64 "\n", c->x.rows ? c->x.num_rows : c->out.num_rows);
    if (c->matrix.shape.rank) {
        fprintf(file, "  %s,", formats[c->matrix.format]);
        print_list(file, "shape", c->matrix.shape.at, 2);
        fprintf(file, "\n");
    }
    if (c->optimiser.size)
        fprintf(file, "  rule %d, lr %g, eps %g, weight_decay %g, step %" PRId64 "%s\n",
                c->optimiser.rule, c->optimiser.lr, c->optimiser.eps, c->optimiser.weight_decay,
                c->optimiser.step, c->optimiser.stochastic ? ", stochastic" : "");
    if (c->inputs)
        fprintf(file, "  %d inputs\n", c->input_count);

    int first = c->operand_count > MOST_OPERANDS_SHOWN ? c->operand_count - MOST_OPERANDS_SHOWN : 0;
    if (first > 0)
        fprintf(file, "  %d other operands, then\n", first);
    for (int i = first; i < c->operand_count; i++)
        print_operand(file, c->operands[i]);
}
