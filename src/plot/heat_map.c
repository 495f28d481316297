#include "plot/heat_map.h"

enum { BAR = 20, TICKS = 5, LEAST_BAR_HEIGHT = 160 };

static uint8_t to_srgb(double linear) {
    linear = fmin(fmax(linear, 0), 1);
    return (uint8_t)lround(255 * (linear < 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055));
}

/* A path through the Oklab colour space, from dark violet through teal to yellow, on which lightness rises evenly:
 * equal steps in value look equal, also in grey and to colour-blind eyes. */
static cg_colour colour_of(double t) {
    const double lightness = 0.27 + 0.66 * t, hue = 5.35 - 3.5 * t,
                 chroma = 0.095 + 0.3 * (t - 0.4) * (t - 0.4) * (t < 0.4 ? 0.6 : 0.75);
    const double a = chroma * cos(hue), b = chroma * sin(hue);
    const double l = pow(lightness + 0.3963378 * a + 0.2158038 * b, 3),
                 m = pow(lightness - 0.1055613 * a - 0.0638542 * b, 3);
    const double s = pow(lightness - 0.0894842 * a - 1.2914855 * b, 3);
    return (cg_colour){to_srgb(4.0767417 * l - 3.3077116 * m + 0.2309699 * s),
                       to_srgb(-1.2684380 * l + 2.6097574 * m - 0.3413193 * s),
                       to_srgb(-0.0041961 * l - 0.7034186 * m + 1.7076147 * s)};
}

/* Grey stripes, which the colour map does not have. */
static cg_colour missing_at(int x, int y) {
    return (x + y) / 4 % 2 ? (cg_colour){215, 215, 215} : (cg_colour){175, 175, 175};
}

static void label_ticks(const double range[2], cg_text labels[TICKS]) {
    const double step = range[1] / (TICKS - 1) - range[0] / (TICKS - 1), size = fmax(fabs(range[0]), fabs(range[1]));
    for (int i = 0; i < TICKS; i++) {
        const double t = (double)i / (TICKS - 1);
        labels[i] = cg_tick_text(range[0] * (1 - t) + range[1] * t, step, size);
    }
}

static bool draw_values(cg_picture *p, const cg_frame *f, const cg_heat_map *map, const double range[2]) {
    cg_colour colours[256];
    bool any_missing = false;
    for (int i = 0; i < 256; i++)
        colours[i] = colour_of(i / 255.0);
    for (int y = 0; y < f->size[0]; y++)
        for (int x = 0; x < f->size[1]; x++) {
            const int64_t row = (2 * y + 1) * map->cells[0] / (2 * (int64_t)f->size[0]) / map->block[0];
            const int64_t column = (2 * x + 1) * map->cells[1] / (2 * (int64_t)f->size[1]) / map->block[1];
            const double value = map->values[row * map->bins[1] + column];
            const double t = range[1] > range[0] ? (value / 2 - range[0] / 2) / (range[1] / 2 - range[0] / 2) : 0.5;
            any_missing |= isnan(value);
            cg_fill(p, f->left + x, f->top + y, 1, 1,
                    isnan(value) ? missing_at(x, y) : colours[lround(255 * fmin(fmax(t, 0), 1))]);
        }
    return any_missing;
}

static void draw_bar(cg_picture *p, const cg_text labels[TICKS], int left, int top, int height) {
    cg_fill(p, left - 1, top - 1, BAR + 2, height + 2, cg_ink);
    for (int y = 0; y < height; y++)
        cg_fill(p, left, top + y, BAR, 1, colour_of(1 - (double)y / (height - 1)));
    for (int i = 0; i < TICKS; i++) {
        const int y = top + (height - 1) * (TICKS - 1 - i) / (TICKS - 1);
        cg_fill(p, left + BAR, y, CG_GAP / 2, 1, cg_ink);
        cg_write_text(p, left + BAR + CG_GAP, y - CG_LINE / 2, labels[i].text);
    }
}

cg_picture cg_draw_heat_map(cg_frame *f, const cg_heat_map *map, const double range[2], const char *units,
                            cg_error *error) {
    cg_text labels[TICKS];
    label_ticks(range, labels);
    units = cg_shown_units(units);
    int label_width = (int)cg_max(cg_text_width("missing"), cg_text_width(units) - BAR - CG_GAP);
    for (int i = 0; i < TICKS; i++)
        label_width = (int)cg_max(label_width, cg_text_width(labels[i].text));
    /* The bar keeps clear of the axes' names, which may be wider than a narrow map. */
    const int names = (int)cg_max(cg_text_width(f->ruler[0].name.text), cg_text_width(f->ruler[1].name.text));
    const int offset = (int)cg_max(f->size[1], cg_min(names, CG_MOST_BINS)) + 3 * CG_GAP;
    const int bar_height = (int)cg_max(f->size[0], LEAST_BAR_HEIGHT);
    cg_picture p =
        cg_draw_frame(f, offset - f->size[1] + BAR + CG_GAP + label_width, bar_height + CG_MARGIN + CG_LINE, error);
    if (!p.pixels)
        return p;
    const int bar = f->left + offset, below = f->top + bar_height + CG_MARGIN;
    if (draw_values(&p, f, map, range)) {
        for (int i = 0; i < BAR * CG_LINE; i++)
            cg_fill(&p, bar + i % BAR, below + i / BAR, 1, 1, missing_at(i % BAR, i / BAR));
        cg_write_text(&p, bar + BAR + CG_GAP, below, "missing");
    }
    draw_bar(&p, labels, bar, f->top, bar_height);
    cg_write_text(&p, bar, f->top - CG_LINE - 3 * CG_GAP / 2, units);
    return p;
}
