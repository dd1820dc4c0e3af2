/* What the oracles share. They follow the public headers to the letter, an element at a time, and
 * have nothing in common with the library. */
#ifndef CASES_ORACLE_H
#define CASES_ORACLE_H

#include "case.h"

/* oracle_sums.c: a list of addends for each element of the case's output. */

typedef struct addend_list addend_list;

addend_list *sums_start(const test_case *c);
void sums_append(const test_case *c, addend_list *sums, const tuple *position, number addend);

/* Appends factor * input[from]. The traps of exact sums are set in these addends alone. */
void sums_append_input(const test_case *c, addend_list *sums, const tuple *position,
                       const operand *input, const tuple *from, number factor);

/* Applies the sum rule or the exact one to the output, or to its stored rows, and frees the lists.
 */
void sums_finish(const test_case *c, addend_list *sums);

/* oracle_indices.c */

enum { NOWHERE = -1, OUT_OF_RANGE = -2 };

int64_t oracle_entry_count(const test_case *c);

/* Entry i's row-major number within the indexed axes, NOWHERE if skipped, or OUT_OF_RANGE. Not for
 * an index for each element. */
int64_t oracle_destination(const test_case *c, int64_t i);

typedef struct {
    int64_t destination; /* NOWHERE if the index or the source skips it */
    int64_t row;         /* of the values */
} oracle_entry;

/* The entries, for the caller to free, or NULL with the status set. `values` is what a source
 * reads, and `rank` is that of the entries. An index for each element gives one line of them after
 * another. */
oracle_entry *oracle_entries(test_case *c, const operand *values, int rank);

/* The one that governs a position in the entries. */
oracle_entry oracle_entry_at(const test_case *c, const oracle_entry *entries,
                             const tuple *position);

/* Whether the index is a vector, but for the axes that it is broadcast along. */
bool has_one_line(const test_case *c);

int64_t stored_id(const operand_array *array, int64_t slot);
tuple stored_shape(const operand_array *array);

/* Sets the status if they are not. */
bool rows_are_good(test_case *c, const operand_array *array);

typedef struct {
    int64_t *ids; /* ascending and distinct; the caller frees them */
    int64_t count;
} row_list;

row_list stored_rows(const operand_array *arrays, int count);

/* Orders int64_t for qsort. */
int compare_ids(const void *first, const void *second);

/* Sorts a list in place and drops its repeats. */
row_list sorted_distinct(row_list all);

/* Where `id` is in the list, or NOWHERE. */
int64_t slot_of(row_list rows, int64_t id);

/* oracle_order.c: these two set the status if the answer is no. */

bool offsets_are_good(test_case *c);
bool line_is_sorted(test_case *c, const oracle_entry *line);

/* The destination whose offsets enclose entry i, or NOWHERE. */
int64_t segment_of(const operand *offsets, int64_t i);

/* oracle_dense.c */

tuple entries_shape(const test_case *c, const operand *table);

/* Where a position in the entries goes to, and where it reads. */
tuple in_table(const test_case *c, const tuple *position, oracle_entry entry);
tuple in_values(const test_case *c, const tuple *position, oracle_entry entry);

/* weights[i] or s[i], or else 1, at a position in the entries. */
number oracle_factor(const test_case *c, const tuple *position);

/* oracle_sparse.c: the rows that a row-sparse result with `rank` axes gets; none, with the status
 * set, if an input is bad. */
row_list oracle_result_rows(test_case *c, int rank);

/* oracle_matrix.c */

typedef struct {
    int64_t place[2];
    int64_t stored_at;
} matrix_entry;

static inline bool has_offsets_along(const test_case *c, int axis) {
    return c->matrix.format == (axis == 0 ? SAMESUM_CSR : SAMESUM_CSC);
}

/* By row, by column and then as stored, for the caller to free; or NULL with the status set. */
matrix_entry *oracle_matrix_entries(test_case *c);

/* How many of those, up to `most`, are at the place of the first. */
int64_t entries_at_place(const matrix_entry *entries, int64_t most);

/* Appends factor times the element that the entries of one place make, unless that is zero. */
void sums_append_element(const test_case *c, addend_list *sums, const matrix_entry *entries,
                         int64_t count, int64_t bucket, number factor);

/* oracle_compare.c: atol + rtol * magnitude. */
double oracle_bound(const test_case *c, double magnitude);

#endif
