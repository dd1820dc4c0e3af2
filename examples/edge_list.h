/* Directed graphs, from a file or made up. */
#ifndef EXAMPLES_EDGE_LIST_H
#define EXAMPLES_EDGE_LIST_H

#include <stdint.h>

/* Nodes are numbered from 0 in the order of their ids. An edge that is repeated counts each time.
 */
typedef struct {
    int32_t nodes, edges;
    int32_t *from, *to; /* for each edge */
    uint64_t *ids;      /* for each node */
} graph;

/* Reads one edge a line: two ids from 0 to 2^64-1, bare or quoted, between which stand spaces,
 * tabs, a comma, a semicolon or a bar. They may have been saved as floats. Passes over blank lines,
 * comments that begin with # or %, one header line, and NetworkX's {attributes}. Dies of anything
 * else, naming the line. */
graph read_edge_list(const char *path);

/* A graph in which a few nodes receive many of the edges. */
graph power_law_graph(int32_t nodes, int32_t edges);

void free_graph(graph *g);

#endif
