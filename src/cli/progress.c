/* What goes to stderr during a run: a bar on a terminal, a line now and then in a log, and the library's messages. */
#include "cli/session.h"

#include <unistd.h>

#define BAR_SECONDS 0.2
#define LOG_SECONDS 10.0
enum { BAR_WIDTH = 30 };

void clear_progress(session *s) {
    if (s->progress.bar)
        fputs("\r\033[K", stderr);
    s->progress.bar = false;
}

void show_message(void *user, cgdist_level level, const char *text) {
    session *s = user;
    clear_progress(s);
    if (level != CGDIST_NOTE || !s->quiet)
        print_line(stderr, "%s%s", level == CGDIST_WARNING ? "warning: " : level == CGDIST_NOTE ? "note: " : "", text);
}

static cg_text time_left(double seconds) {
    cg_text text = {""};
    if (isfinite(seconds))
        cg_format(text.text, sizeof text.text, ", about %.0f %s left",
                  seconds < 120    ? seconds
                  : seconds < 7200 ? seconds / 60
                                   : seconds / 3600,
                  seconds < 120    ? "s"
                  : seconds < 7200 ? "min"
                                   : "h");
    return text;
}

void show_progress(void *user, const char *what, double fraction) {
    session *s = user;
    const double now = cg_now();
    if (strcmp(what, s->progress.what) != 0) {
        cg_format(s->progress.what, sizeof s->progress.what, "%s", what);
        s->progress.started = s->progress.shown = now;
        s->progress.first = fraction; /* a resumed run does not start from nothing */
    }
    if (now - s->progress.shown < BAR_SECONDS || now - s->progress.started < 5 * BAR_SECONDS)
        return;
    const bool terminal = isatty(STDERR_FILENO);
    if (!terminal && now - s->progress.shown < fmax(LOG_SECONDS, (now - s->progress.started) / 10))
        return;
    const cg_text left =
        time_left((now - s->progress.started) * (1 - fraction) / fmax(fraction - s->progress.first, 0));
    const int filled = (int)(fraction * BAR_WIDTH);
    if (terminal)
        fprintf(stderr, "\r%s [%.*s%*s] %3.0f%%%s\033[K", what, filled, "##############################",
                BAR_WIDTH - filled, "", 100 * fraction, left.text);
    else
        print_line(stderr, "%s: %.0f%%%s", what, 100 * fraction, left.text);
    s->progress.shown = now;
    s->progress.bar = terminal;
}
