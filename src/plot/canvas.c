#include "plot/canvas.h"
#include "plot/font.h"

enum { ZOOM = CG_LINE / CG_GLYPH_HEIGHT, ROW = CG_LINE + CG_GAP, LONGEST_UNITS = 24, LONGEST_LINE = 70 };

void cg_fill(cg_picture *p, int x, int y, int width, int height, cg_colour colour) {
    for (int64_t row = cg_max(y, 0); row < cg_min(y + height, p->height); row++)
        for (int64_t column = cg_max(x, 0); column < cg_min(x + width, p->width); column++)
            p->pixels[row * p->width + column] = colour;
}

/* Moves past one letter of UTF-8, and gives its place in the font or -1. */
static int next_glyph(const char **text) {
    const char *start = (*text)++;
    while (((unsigned char)**text & 0xc0) == 0x80)
        (*text)++;
    const char *ascii = strchr(cg_glyph_names, *start);
    for (int i = 0; i < CG_COUNT(cg_wide_glyph_names); i++)
        if (strncmp(start, cg_wide_glyph_names[i], strlen(cg_wide_glyph_names[i])) == 0)
            return (int)strlen(cg_glyph_names) + i;
    return ascii ? (int)(ascii - cg_glyph_names) : -1;
}

int cg_text_width(const char *text) {
    int width = 0;
    for (; *text; width += CG_LETTER)
        next_glyph(&text);
    return width;
}

void cg_write_text(cg_picture *p, int x, int y, const char *text) {
    for (; *text; x += CG_LETTER) {
        const int found = next_glyph(&text);
        const uint64_t glyph = cg_glyphs[found >= 0 ? found : strchr(cg_glyph_names, '?') - cg_glyph_names];
        for (int i = 0; i < CG_GLYPH_WIDTH * CG_GLYPH_HEIGHT; i++)
            if (glyph >> (CG_GLYPH_WIDTH * CG_GLYPH_HEIGHT - 1 - i) & 1)
                cg_fill(p, x + i % CG_GLYPH_WIDTH * ZOOM, y + i / CG_GLYPH_WIDTH * ZOOM, ZOOM, ZOOM, cg_ink);
    }
}

const char *cg_shown_units(const char *units) {
    bool shown = units && strlen(units) <= LONGEST_UNITS;
    for (const char *at = units; shown && *at;)
        shown = next_glyph(&at) >= 0;
    return shown ? units : "";
}

static void shorten(cg_text *line) {
    const char *end = line->text;
    for (int letters = 0; *end && letters < LONGEST_LINE - 3; letters++)
        next_glyph(&end);
    if (cg_text_width(end) > 3 * CG_LETTER)
        memcpy(line->text + (end - line->text), "...", 4);
}

/* Labels stay beside the frame, and one that would touch the one before it is left out. */
static void draw_ruler(cg_picture *p, const cg_frame *f, int side) {
    const cg_ruler *r = &f->ruler[side];
    const int length = f->size[side], bottom = f->top + f->size[0];
    int taken[2] = {INT32_MIN, INT32_MIN};
    for (const cg_tick *t = r->ticks; t < r->ticks + r->count; t++) {
        const int at = (int)lround(t->place * (length - 1)), width = cg_text_width(t->label.text);
        const int extent = side ? width : CG_LINE;
        const int start = (int)cg_clamp(at - extent / 2, 0, cg_max(length - extent, 0));
        if (r->marked && side)
            cg_fill(p, f->left + at, bottom, 1, CG_GAP / 2 + 1, cg_ink);
        else if (r->marked)
            cg_fill(p, f->left - CG_GAP / 2 - 1, f->top + at, CG_GAP / 2, 1, cg_ink);
        if (start < taken[1] && start + extent > taken[0])
            continue;
        taken[0] = start - CG_GAP;
        taken[1] = start + extent + CG_GAP;
        cg_write_text(p, side ? f->left + start : f->left - CG_GAP - width, side ? bottom + CG_GAP : f->top + start,
                      t->label.text);
    }
}

cg_picture cg_draw_frame(cg_frame *f, int beside, int tall, cg_error *error) {
    cg_text *lines[] = {&f->title[0], &f->title[1], &f->ruler[0].name, &f->ruler[1].name};
    int labels = 0, widest = 0;
    for (int i = 0; i < f->ruler[0].count; i++)
        labels = (int)cg_max(labels, cg_text_width(f->ruler[0].ticks[i].label.text));
    for (int i = 0; i < CG_COUNT(lines); i++) {
        shorten(lines[i]);
        widest = (int)cg_max(widest, cg_text_width(lines[i]->text));
    }
    f->left = CG_MARGIN + labels + CG_GAP;
    f->top = CG_MARGIN + ROW * (1 + !!*f->title[0].text + !!*f->title[1].text);
    const int below = f->size[0] + ROW + (*f->ruler[1].name.text ? ROW : 0);
    cg_picture p = {(int)cg_max(f->left + f->size[1] + beside, CG_MARGIN + widest) + CG_MARGIN,
                    f->top + (int)cg_max(below, tall) + CG_MARGIN, NULL};
    if (!(p.pixels = cg_calloc(error, (int64_t)p.width * p.height, sizeof *p.pixels)))
        return p;
    const cg_colour paper = {255, 255, 255};
    cg_fill(&p, 0, 0, p.width, p.height, paper);
    cg_fill(&p, f->left - 1, f->top - 1, f->size[1] + 2, f->size[0] + 2, cg_ink);
    cg_fill(&p, f->left, f->top, f->size[1], f->size[0], paper);
    for (int i = 0, y = CG_MARGIN - CG_GAP / 2; i < 3; y += *lines[i++]->text ? ROW : 0)
        cg_write_text(&p, CG_MARGIN, y, lines[i]->text);
    const int centred = f->left + (f->size[1] - cg_text_width(lines[3]->text)) / 2;
    cg_write_text(&p, (int)cg_max(centred, CG_MARGIN), f->top + f->size[0] + CG_GAP + ROW, lines[3]->text);
    draw_ruler(&p, f, 0);
    draw_ruler(&p, f, 1);
    return p;
}
