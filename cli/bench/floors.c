/* The bytes that must move: inputs once; touched outputs written, and read if they are added to. A
 * plan counts as the index that it stands for. A formula is a sum of products, of a case's extents
 * and the bytes of an id, an element, a row and an accumulator. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"

#define SQUARES "stored*row + touched*accumulator"
#define SKETCH "samples*in_dim*element + samples*out_dim*element"

/* An indexed call's scratch follows its `entries`, and the bytes that each one brings. */
typedef struct {
    const char *calls; /* a pattern for "operation form"; the first that matches counts */
    const char *floor, *entries, *addend;
} cost;

static const cost costs[] = {
    {"index_add .*source", "2*n*id + n*element + sources*row + 2*touched*row", "n", "row"},
    {"index_add", "n*id + n*row + 2*touched*row", "n", "row"},
    {"scatter_max", "n*id + n*row + rows*row + rows*width*id", NULL, NULL},
    {"scatter_mean", "n*id + n*row + rows*row", "n", "row"},
    {"add_along_axis", "n*width*id + n*row + 2*touched*row", "n*width", "element"},
    {"take_along_axis", "n*width*id + n*row + touched*row", "0", "0"},
    {"plan_rebuild", "n*id", "n", "0"},
    {"gather_dot .*source", "2*n*id + sources*row + touched*row + n*element", "n", "row"},
    {"gather_dot", "n*id + n*row + touched*row + n*element", "n", "row"},
    {"gather", "n*id + 2*n*row", "n", "row"}, /* a cache can beat it, where rows repeat */
    {"coalesce", "n*id + n*row + touched*id + touched*row", "n", "row"},
    {"add_n", "inputs*stored*id + inputs*stored*row + touched*id + touched*row", "inputs*stored",
     "row"},
    {"to_dense", "stored*id + stored*row + rows*row", "stored", "row"},
    {"sparse_add", "stored*id + 3*stored*row", "stored", "row"},
    {"square_sum dense", SQUARES, NULL, NULL},
    {"square_sum row-sparse", SQUARES " + stored*id + axis*stored*id", NULL, NULL},
    {"backward dense", SQUARES " + stored*row", NULL, NULL},
    {"backward row-sparse", SQUARES " + stored*row + 2*stored*id + axis*stored*id", NULL, NULL},
    {"allclose|compare", "2*rows*row", "0", "0"},
    {"nnz-1", SKETCH, "in_dim", "samples*element"},
    {"nnz-4", SKETCH, "4*in_dim", "samples*element"},
    {"count_sketch", SKETCH " + in_dim*id + in_dim*element", "in_dim", "samples*element"},
};

static const cost *cost_of(const form *f) {
    char call[64];
    snprintf(call, sizeof call, "%s %s", f->operation, f->name);
    const cost *found = costs;
    while (!matches(found->calls, call))
        found++;
    return found;
}

static int64_t factor(const char *word, size_t length, const workload *w) {
    int64_t element = (int64_t)samesum_dtype_size(w->dtype);
    const struct {
        const char *name;
        int64_t value;
    } known[] = {{"n", w->n},
                 {"rows", w->rows},
                 {"width", w->width},
                 {"inputs", w->inputs},
                 {"stored", w->stored},
                 {"samples", w->samples},
                 {"in_dim", w->in_dim},
                 {"out_dim", w->out_dim},
                 {"axis", w->axis},
                 {"touched", w->touched},
                 {"sources", w->sources},
                 {"id", 8},
                 {"element", element},
                 {"row", w->width * element},
                 {"accumulator", element < 4 ? 4 : element}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (strlen(known[i].name) == length && strncmp(known[i].name, word, length) == 0)
            return known[i].value;
    return strtol(word, NULL, 10);
}

static int64_t evaluate(const char *formula, const workload *w) {
    int64_t sum = 0;
    for (int64_t product = 1; *formula; formula += strspn(formula, "* +")) {
        size_t length = strcspn(formula, "* ");
        product *= factor(formula, length, w);
        formula += length;
        if (*formula != '*')
            sum += product, product = 1;
    }
    return sum;
}

const char *floor_formula(const form *f) {
    return cost_of(f)->floor;
}

int64_t floor_bytes(const form *f, const workload *w) {
    return evaluate(floor_formula(f), w);
}

int64_t scratch_bound(const form *f, const workload *w) {
    const cost *c = cost_of(f);
    return c->entries ? (1 << 20) + evaluate(c->entries, w) * (48 * 8 + evaluate(c->addend, w)) / 8
                      : 0;
}
