/* The Mandelbrot set: how many rounds of z = z² + c each pixel stays within radius 2. Each task takes a tile,
 * and each vector lane a pixel. */
#include "ispcrt.isph"

struct View {
    double left, top, pitch;
    int columns, rows, tile, limit;
    uniform int *rounds;
};

static inline int rounds_to_escape(double real, double imaginary, uniform int limit)
{
    double x = 0, y = 0;
    int rounds = 0;
    while (rounds < limit && x * x + y * y <= 4) {
        double next_x = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next_x;
        rounds++;
    }
    return rounds;
}

task void mandelbrot(void *uniform parameters)
{
    const uniform View view = *((uniform View *uniform)parameters);
    const uniform int first_column = taskIndex0 * view.tile, first_row = taskIndex1 * view.tile;
    for (uniform int row = first_row; row < min(first_row + view.tile, view.rows); row++) {
        uniform int *uniform line = view.rounds + (uniform int64)row * view.columns;
        foreach (column = first_column ... min(first_column + view.tile, view.columns))
            line[column] =
                rounds_to_escape(view.left + column * view.pitch, view.top - row * view.pitch, view.limit);
    }
}

DEFINE_CPU_ENTRY_POINT(mandelbrot)
