/* Latency histograms. Both scales are logarithmic: the one slow request in a billion must show. */
#include <math.h>
#include <stdlib.h>

#include "reports/html/axis.h"
#include "reports/html/chart.h"
#include "reports/markup.h"
#include "reports/wording.h"

#define HEIGHT 160U
#define ROW_HEIGHT 16U
#define MOST_SIDE_BY_SIDE 3U

/* Where one series' bars stand: in pixels down the plot, and in which lane of each bucket. */
struct shelf {
    double bottom, height;
    size_t lane, lanes;
};

/* A point's x is the start of its bucket, which ends at twice that. */
static void add_bars(struct buffer *html, const json_t *series, const struct axis axes[2],
                     struct shelf shelf, const char *style)
{
    const json_t *points = json_object_get(series, "points");
    markup(html, "<g class=\"%s\">", style);
    for (size_t i = 0; i < json_array_size(points); i++) {
        double left = axis_place(&axes[0], point_value(points, i, 0));
        double right = axis_place(&axes[0], 2 * point_value(points, i, 0));
        double width = 0.9 * (right - left) / (double)shelf.lanes;
        double count = point_value(points, i, 1);
        double height = fmax(3, shelf.height * axis_place(&axes[1], count) / 100);
        if (count > 0) {
            buffer_printf(html,
                          "<rect x=\"%.1f%%\" width=\"%.1f%%\" y=\"%.0f\" height=\"%.0f\">"
                          "<title>%.0f</title></rect>",
                          left + width * (double)shelf.lane, width, shelf.bottom - round(height),
                          round(height), count);
        }
    }
    markup(html, "</g>\n");
}

static void add_side_by_side(struct buffer *html, const json_t *series, const struct axis axes[2])
{
    size_t count = json_array_size(series);
    struct stroke *strokes = strokes_choose(series);
    markup(html, " (log scale)</figcaption>");
    plot_open(html, &axes[0], &axes[1], HEIGHT);
    for (size_t i = 0; i < count; i++) {
        add_bars(html, json_array_get(series, i), axes, (struct shelf){HEIGHT, HEIGHT, i, count},
                 strokes[i].style.text);
    }
    plot_close(html);
    strokes_add_legend(html, series, strokes);
    free(strokes);
}

static void add_rows(struct buffer *html, const json_t *series, const struct axis axes[2])
{
    size_t count = json_array_size(series);
    markup(html, "</figcaption>");
    plot_open(html, &axes[0], NULL, count * ROW_HEIGHT);
    for (size_t i = 0; i < count; i++) {
        const json_t *one = json_array_get(series, i);
        plot_row_label(html, word_series(one).text, i * ROW_HEIGHT + ROW_HEIGHT / 2);
        add_bars(html, one, axes,
                 (struct shelf){(double)((i + 1) * ROW_HEIGHT - 1), ROW_HEIGHT - 2, 0, 1},
                 get_bool(one, "marked") ? "m0" : "c0");
    }
    plot_close(html);
    markup(html, "<div class=\"legend\">Height: 1 to %s %s, log scale</div>",
           axis_word(&axes[1], axes[1].high).text, axes[1].label);
}

void histogram_chart_add(struct buffer *html, const json_t *series)
{
    struct axis axes[] = {axis_of_series(series, 0), axis_of_series(series, 1)};
    axes[0].high *= 2;
    axes[1].low = 1;
    for (size_t i = 0; i < COUNT_OF(axes); i++) {
        axes[i].logarithmic = true;
        axis_settle(&axes[i]);
    }
    (json_array_size(series) <= MOST_SIDE_BY_SIDE ? add_side_by_side : add_rows)(html, series,
                                                                                 axes);
}
