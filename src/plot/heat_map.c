#include "plot/heat_map.h"
#include "base/text.h"
#include "plot/font.h"

enum { ZOOM = 2, LETTER = (CG_GLYPH_WIDTH + 1) * ZOOM, LINE = CG_GLYPH_HEIGHT * ZOOM, GAP = 8, BAR = 20, TICKS = 5 };
enum { LEAST_BAR_HEIGHT = 160, LONGEST_UNITS = 24, MARGIN = 2 * GAP };

static const cg_colour paper = {255, 255, 255}, ink = {0, 0, 0};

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

static void fill(cg_picture *p, int x, int y, int width, int height, cg_colour colour) {
    for (int64_t row = cg_max(y, 0); row < cg_min(y + height, p->height); row++)
        for (int64_t column = cg_max(x, 0); column < cg_min(x + width, p->width); column++)
            p->pixels[row * p->width + column] = colour;
}

static int width_of(const char *text) {
    return (int)strlen(text) * LETTER;
}

static void write_text(cg_picture *p, int x, int y, const char *text) {
    for (; *text; text++, x += LETTER) {
        const uint64_t glyph = cg_glyphs[strchr(cg_glyph_names, *text) - cg_glyph_names];
        for (int i = 0; i < CG_GLYPH_WIDTH * CG_GLYPH_HEIGHT; i++)
            if (glyph >> (CG_GLYPH_WIDTH * CG_GLYPH_HEIGHT - 1 - i) & 1)
                fill(p, x + i % CG_GLYPH_WIDTH * ZOOM, y + i / CG_GLYPH_WIDTH * ZOOM, ZOOM, ZOOM, ink);
    }
}

/* With the fewest digits that tell neighbouring ticks apart. */
static void label_ticks(const cg_heat_map *map, cg_text labels[TICKS]) {
    const double step = map->high / (TICKS - 1) - map->low / (TICKS - 1), size = fmax(fabs(map->low), fabs(map->high));
    const int digits = step > 0 ? (int)fmin(3 + floor(log10(size)) - floor(log10(step)), 17) : 6;
    for (int i = 0; i < TICKS; i++) {
        const double t = (double)i / (TICKS - 1), value = map->low * (1 - t) + map->high * t;
        cg_format(labels[i].text, sizeof labels[i].text, "%.*g",
                  size < 1e6 ? (int)cg_max(digits, (int64_t)log10(size + 1) + 1) : digits,
                  fabs(value) < 1e-9 * step ? 0 : value);
    }
}

static bool draw_values(cg_picture *p, const cg_heat_map *map, int left, int top) {
    cg_colour colours[256];
    bool any_missing = false;
    for (int i = 0; i < 256; i++)
        colours[i] = colour_of(i / 255.0);
    fill(p, left - 1, top - 1, map->size[1] + 2, map->size[0] + 2, ink);
    for (int y = 0; y < map->size[0]; y++)
        for (int x = 0; x < map->size[1]; x++) {
            const int64_t row = (2 * y + 1) * map->cells[0] / (2 * (int64_t)map->size[0]) / map->block[0];
            const int64_t column = (2 * x + 1) * map->cells[1] / (2 * (int64_t)map->size[1]) / map->block[1];
            const double value = map->values[row * map->bins[1] + column];
            const double t = map->high > map->low ? (value / 2 - map->low / 2) / (map->high / 2 - map->low / 2) : 0.5;
            any_missing |= isnan(value);
            fill(p, left + x, top + y, 1, 1,
                 isnan(value) ? missing_at(x, y) : colours[lround(255 * fmin(fmax(t, 0), 1))]);
        }
    return any_missing;
}

static void draw_bar(cg_picture *p, const cg_text labels[TICKS], int left, int top, int height) {
    fill(p, left - 1, top - 1, BAR + 2, height + 2, ink);
    for (int y = 0; y < height; y++)
        fill(p, left, top + y, BAR, 1, colour_of(1 - (double)y / (height - 1)));
    for (int i = 0; i < TICKS; i++) {
        const int y = top + (height - 1) * (TICKS - 1 - i) / (TICKS - 1);
        fill(p, left + BAR, y, GAP / 2, 1, ink);
        write_text(p, left + BAR + GAP, y - LINE / 2, labels[i].text);
    }
}

cg_picture cg_draw_heat_map(const cg_heat_map *map, cg_error *error) {
    cg_text labels[TICKS], last[2];
    label_ticks(map, labels);
    /* Units that the font cannot spell are left out; a part of them would mislead. */
    const char *units =
        map->units && strlen(map->units) <= LONGEST_UNITS && !map->units[strspn(map->units, cg_glyph_names)]
            ? map->units
            : "";
    int label_width = (int)cg_max(width_of("missing"), width_of(units) - BAR - GAP);
    for (int i = 0; i < TICKS; i++)
        label_width = (int)cg_max(label_width, width_of(labels[i].text));
    for (int a = 0; a < 2; a++)
        cg_format(last[a].text, sizeof last[a].text, "%lld", (long long)map->cells[a] - 1);
    const int left = MARGIN + width_of(last[0].text) + GAP, top = MARGIN + LINE + GAP,
              bar = left + map->size[1] + 3 * GAP;
    const int bar_height = (int)cg_max(map->size[0], LEAST_BAR_HEIGHT), below = top + bar_height + MARGIN;
    cg_picture p = {bar + BAR + GAP + label_width + MARGIN, below + LINE + MARGIN, NULL};
    if (!(p.pixels = cg_calloc(error, (int64_t)p.width * p.height, sizeof *p.pixels)))
        return p;
    fill(&p, 0, 0, p.width, p.height, paper);
    if (draw_values(&p, map, left, top)) {
        for (int i = 0; i < BAR * LINE; i++)
            fill(&p, bar + i % BAR, below + i / BAR, 1, 1, missing_at(i % BAR, i / BAR));
        write_text(&p, bar + BAR + GAP, below, "missing");
    }
    draw_bar(&p, labels, bar, top, bar_height);
    write_text(&p, bar, MARGIN - GAP / 2, units);
    write_text(&p, left - GAP - LETTER, top, "0");
    write_text(&p, MARGIN, top + map->size[0] - LINE, last[0].text);
    write_text(&p, left, top + map->size[0] + GAP, "0");
    write_text(&p, left + map->size[1] - width_of(last[1].text), top + map->size[0] + GAP, last[1].text);
    return p;
}
