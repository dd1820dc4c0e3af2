#include "edge_list.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "support.h"

#define BLANKS " \t"
#define DELIMITERS ",;|"
#define QUOTES "\"'"
#define FLOAT_IDS (UINT64_C(1) << 53)

typedef struct {
    const char *path;
    long line_number;
    const char *line;
    bool past_header, had_attributes;
    uint64_t *ends; /* two ids for each edge */
    size_t count, capacity;
} reader;

static _Noreturn void refuse(const reader *r, const char *problem) {
    die("%s:%ld: cannot read '%.80s': %s", r->path, r->line_number, r->line, problem);
}

static bool starts_with_any(const char *text, const char *characters) {
    return *text && strchr(characters, *text);
}

/* Whether the first field begins with one of the NULL-ended `words`, in either case. */
static bool starts_with_word(const char *text, const char *const *words) {
    text += strspn(text, BLANKS QUOTES);
    for (; *words; words++)
        if (strncasecmp(text, *words, strlen(*words)) == 0)
            return true;
    return false;
}

/* Whether no field is left. Spreadsheets pad rows with empty cells, and quote comments. */
static bool is_over(const char *text) {
    text += strspn(text, BLANKS DELIMITERS QUOTES);
    return !*text || starts_with_any(text, "#%");
}

/* The start of the header's next name after `name`. Names may hold blanks if they are quoted, or if
 * something else stands between them. */
static const char *next_name(const char *header, const char *name) {
    bool has_only_blanks = is_over(header + strcspn(header, "\t" DELIMITERS));
    const char *closing = starts_with_any(name, QUOTES) ? strchr(name + 1, *name) : NULL;
    const char *end = closing ? closing : name;
    end += strcspn(end, has_only_blanks ? BLANKS DELIMITERS : "\t" DELIMITERS);
    return end + strspn(end, BLANKS DELIMITERS);
}

/* Whether no column's name starts as a number does. */
static bool is_header(const char *text) {
    text += strspn(text, BLANKS DELIMITERS);
    for (const char *name = text; *name; name = next_name(text, name)) {
        if (isdigit((unsigned char)name[strspn(name, QUOTES "+-.")]))
            return false;
    }
    return true;
}

static void add_id(reader *r, uint64_t id) {
    if (r->count == INT32_MAX)
        refuse(r, "this example takes fewer than 2^30 edges");
    if (r->count == r->capacity) {
        r->capacity = 2 * r->capacity + 1024;
        r->ends = realloc(r->ends, r->capacity * sizeof *r->ends);
        if (!r->ends)
            die("out of memory");
    }
    r->ends[r->count++] = id;
}

/* Reads what follows an id's first digits if it was saved as a float, such as ".0" or
 * ".200000000000000000e+01". Stops short of one that may have been rounded, and of "1.000". */
static const char *read_fraction(const reader *r, const char *text, uint64_t *id) {
    const char *digits = text + 1;
    size_t count = *text == '.' ? strspn(digits, "0123456789") : 0, places = 0;
    char *end = (char *)digits + count;
    if (count > 0 && starts_with_any(end, "eE") && end[1] == '+' && isdigit((unsigned char)end[2]))
        places = strtoull(end + 2, &end, 10);
    else if (count == 3)
        return text;
    if (count == 0 || places > count || strspn(digits + places, "0") != count - places)
        return text;
    for (size_t i = 0; i < places; i++) {
        if (*id > FLOAT_IDS || (*id = 10 * *id + (uint64_t)(digits[i] - '0')) >= FLOAT_IDS)
            refuse(r, "a float may have rounded an id so large; save the ids as integers");
    }
    return end;
}

/* Reads an id and the separator after it, and returns what follows. */
static const char *read_id(reader *r, const char *text) {
    static const char expected[] = "expected two ids, each a whole number that is not negative";
    text += strspn(text, BLANKS);
    const char *quote = starts_with_any(text, QUOTES) ? text++ : NULL;
    if (!isdigit((unsigned char)*text))
        refuse(r, expected);

    errno = 0;
    uint64_t id = strtoull(text, NULL, 10);
    if (errno == ERANGE)
        refuse(r, "an id does not fit in 64 bits");
    const char *end = read_fraction(r, text + strspn(text, "0123456789"), &id);
    add_id(r, id);
    if (quote && *end++ != *quote)
        refuse(r, expected);
    if (*end && !starts_with_any(end, BLANKS DELIMITERS "#"))
        refuse(r, expected);
    end += strspn(end, BLANKS);
    return end + starts_with_any(end, DELIMITERS);
}

/* Such as "To,From", "target_id" and "ToNodeId", but not "topic". */
static bool seems_reversed(const char *header) {
    static const char *const pairs[][2] = {{"to", "from"},
                                           {"target", "source"},
                                           {"dst", "src"},
                                           {"dest", "src"},
                                           {"destination", "source"}};
    header += strspn(header, BLANKS DELIMITERS);
    const char *first = header + strspn(header, QUOTES), *second = next_name(header, header);
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
        if (!starts_with_word(first, (const char *[]){pairs[i][0], NULL}))
            continue;
        const unsigned char *rest = (const unsigned char *)first + strlen(pairs[i][0]);
        bool goes_on = isalpha(*rest) && !(islower(rest[-1]) && isupper(*rest));
        if (!goes_on || starts_with_word(second, (const char *[]){pairs[i][1], NULL}))
            return true;
    }
    return false;
}

/* NetworkX writes an edge's attributes after it, as a Python dict. */
static const char *pass_attributes(reader *r, const char *text) {
    text += strspn(text, BLANKS);
    const char *end = strrchr(text, '}');
    if (*text != '{' || !end)
        return text;
    if (end > text + 1 && !r->had_attributes)
        fprintf(stderr, "%s:%ld: leaving out the edges' attributes, weights too\n", r->path,
                r->line_number);
    r->had_attributes |= end > text + 1;
    return end + 1;
}

static void read_header(const reader *r) {
    if (seems_reversed(r->line))
        refuse(r, "edges go from column 1 to column 2, and this header seems to say otherwise");
    fprintf(stderr, "%s:%ld: taking '%.80s' as a header; edges go from column 1 to column 2\n",
            r->path, r->line_number, r->line);
}

static void read_line(reader *r, const char *line) {
    static const char *const spreadsheet_errors[] = {"#N/A",  "#REF!",  "#VALUE!", "#DIV/0!",
                                                     "#NUM!", "#NULL!", "#NAME?",  NULL};
    r->line = line;
    r->line_number++;
    if (starts_with_word(line, spreadsheet_errors))
        refuse(r, "this is a spreadsheet's error, not a comment");
    if (is_over(line))
        return;
    if (!r->past_header && is_header(line))
        read_header(r);
    else if (!is_over(pass_attributes(r, read_id(r, read_id(r, line)))))
        refuse(r, "more than two fields; keep only the two columns of ids");
    r->past_header = true;
}

/* Takes text up to an LF, in which lines may also end in a lone CR. */
static void read_lines(reader *r, char *text, size_t length) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strlen(text) != length)
        die("%s:%ld: this is not plain text; unpack it, or save it as UTF-8", r->path,
            r->line_number + 1);
    while (length && starts_with_any(text + length - 1, "\r\n"))
        text[--length] = '\0';
    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    while (text)
        read_line(r, strsep(&text, "\r"));
}

static graph new_graph(int32_t nodes, int32_t edges) {
    return (graph){nodes, edges, allocate(edges, sizeof(int32_t)), allocate(edges, sizeof(int32_t)),
                   allocate(nodes, sizeof(uint64_t))};
}

static int compare_ids(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a;
    uint64_t y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static int32_t node_of(const graph *g, uint64_t id) {
    const uint64_t *found = bsearch(&id, g->ids, g->nodes, sizeof id, compare_ids);
    return (int32_t)(found - g->ids);
}

static graph number_nodes(const uint64_t *ends, int32_t count) {
    graph g = new_graph(count, count / 2);
    memcpy(g.ids, ends, count * sizeof *ends);
    qsort(g.ids, count, sizeof *ends, compare_ids);
    g.nodes = 1;
    for (int32_t i = 1; i < count; i++)
        if (g.ids[i] != g.ids[g.nodes - 1])
            g.ids[g.nodes++] = g.ids[i];
    for (int32_t e = 0; e < g.edges; e++) {
        g.from[e] = node_of(&g, *ends++);
        g.to[e] = node_of(&g, *ends++);
    }
    return g;
}

graph read_edge_list(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file)
        die("%s: %s", path, strerror(errno));
    reader r = {.path = path};
    char *text = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&text, &capacity, file)) >= 0;)
        read_lines(&r, text, (size_t)length);
    if (!feof(file))
        die("%s: %s", path, strerror(errno));
    fclose(file);
    free(text);
    if (r.count == 0)
        die("%s: there is no edge in it", path);
    graph g = number_nodes(r.ends, (int32_t)r.count);
    free(r.ends);
    return g;
}

graph power_law_graph(int32_t nodes, int32_t edges) {
    graph g = new_graph(nodes, edges);
    uint64_t state = 1;
    for (int32_t node = 0; node < nodes; node++)
        g.ids[node] = (uint64_t)node;
    for (int32_t e = 0; e < edges; e++) {
        g.from[e] = random_below(&state, nodes);
        g.to[e] = random_popular(&state, nodes);
    }
    return g;
}

void free_graph(graph *g) {
    free(g->from);
    free(g->to);
    free(g->ids);
}
