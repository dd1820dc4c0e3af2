/* Points at real coordinates. Kernels see three axes, of which the first ones may be absent: those
 * have one cell. Bit 0 of a neighbour's number says that it is the upper one along the last axis.
 */
/* clang-format off */
#define GRID_AXES 3
#define NEIGHBOURS (1 << GRID_AXES)
#define BOX_STRETCH(gpu_shape) ((gpu_shape) ? 8 : 256) /* whose starts one thread finds */

/* Points are numbered through all the samples. The channels are each view's inner axis. */
typedef struct {
    View coordinates;   /* (sample, point, axis) as outer, row and inner */
    View index, source; /* optional and checked: a value out of range skips its point */
    View grid, values;  /* the grid's outer axis has the samples, or what the index picks from */
    i64 strides[GRID_AXES];
    Divider extents[GRID_AXES];
    Divider n;          /* the points of a sample */
    i64 total, grids, source_rows, channels;
    i32 first_axis, bounds;
} Points;
#define Points_BUFFERS(X) X(p., coordinates) X(p., index) X(p., source) X(p., grid) X(p., values)

/* Checks the points, and writes whichever lists are present. */
typedef struct {
    View fault;
    Points p;
    View boxes;               /* for each point; see points/locate.inc */
    List run_count;           /* a u32, which becomes 0 */
    View keys, take, weights; /* for each neighbour: its cell, its row of the values, its weight */
    View order;               /* 0, 1, 2, ... */
    i64 box_count;
    FaultNames names;
} PointArgs;
#define PointArgs_BUFFERS(X) X(, fault) Points_BUFFERS(X) X(, boxes) X(, run_count) X(, keys) \
    X(, take) X(, weights) X(, order)

/* Run `number` of the `count` that a cell's addends are cut into. */
typedef struct {
    u32 cell, number, count;
} CellRun;

typedef struct {
    View fault;
    Points p;
    List boxes, order; /* u32, for each point once they are sorted by box */
    List starts;       /* a u32 for each box, and one more: the position of its first point */
    List runs;         /* a CellRun for each run of the cells that have several */
    List run_count;
    List partials;     /* an accumulator for each of those runs, and each channel */
    Store store;
    i64 box_count;
    Divider cells, columns; /* a column is up to BATCH channels */
    i32 takes_runs;         /* and not the cells */
    i32 is_by_channel;      /* neighbouring threads take neighbouring columns */
    i64 level_bits;         /* log2 of the runs that an addend of a later level stands for */
} DepositArgs;
#define DepositArgs_BUFFERS(X) X(, fault) Points_BUFFERS(X) X(, boxes) X(, order) X(, starts) \
    X(, runs) X(, run_count) X(, partials) X(store., alpha)

typedef struct {
    View fault;
    Points p;
    View out, scale; /* as the values or the coordinates are; the second is optional */
    List dots;       /* optional: each neighbour's sum over the channels, as an accumulator */
    Store store;
    Divider columns;
    i64 is_by_channel;
} InterpolateArgs;
#define InterpolateArgs_BUFFERS(X) X(, fault) Points_BUFFERS(X) X(, out) X(, scale) X(, dots) \
    X(store., alpha)
/* clang-format on */
