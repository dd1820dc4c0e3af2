/* libFuzzer's target for the examples' edge lists. It includes the reader, so that it can go on
 * after a refused file, and free what the reader held. */
#include <setjmp.h>

#define die refuse_file
#include "examples/edge_list.c"

static jmp_buf refused;

void refuse_file(const char *format, ...) {
    (void)format;
    longjmp(refused, 1);
}

static void check_numbers(const reader *r) {
    graph g = number_nodes(r->ends, (int32_t)r->count);
    for (int32_t e = 0; e < g.edges; e++) {
        if (g.ids[g.from[e]] != r->ends[2 * e] || g.ids[g.to[e]] != r->ends[2 * e + 1])
            abort();
    }
    free_graph(&g);
}

/* Each line has memory of its own length, so that the sanitizer sees a read beyond it. */
static void read_text(reader *r, char **line, const uint8_t *text, size_t size) {
    for (size_t length; size > 0; text += length, size -= length) {
        const uint8_t *end = memchr(text, '\n', size);
        length = end ? (size_t)(end - text) + 1 : size;
        free(*line);
        *line = memcpy(allocate(length + 1, 1), text, length);
        (*line)[length] = '\0';
        read_lines(r, *line, length);
    }
    if (r->count > 0)
        check_numbers(r);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static reader r; /* both outlive the jump */
    static char *line;
    r = (reader){.path = "input"};
    if (!setjmp(refused))
        read_text(&r, &line, data, size);
    free(r.ends);
    return 0;
}
