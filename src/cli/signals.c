/* SIGUSR1 asks for a checkpoint. A signal that ends the process takes its unfinished files with it. */
#include "cli/session.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_bool checkpoint_wanted;

static void ask_for_checkpoint(int number) {
    (void)number;
    checkpoint_wanted = true;
}

/* The handler has been reset, so the signal ends the process as soon as this returns. */
static void clean_up(int number) {
    cgdist_remove_temporaries();
    (void)raise(number);
}

cgdist_request poll_signals(void *user) {
    (void)user;
    return atomic_exchange(&checkpoint_wanted, false) ? CGDIST_CHECKPOINT : CGDIST_CONTINUE;
}

static bool handle(int number, void (*handler)(int), unsigned flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
    return sigfillset(&action.sa_mask) == 0 && sigaction(number, &action, NULL) == 0;
}

static const int fatal[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGXCPU, SIGALRM, SIGUSR2, SIGABRT, SIGBUS};
static bool ignored[CG_COUNT(fatal)];

/* A signal that was ignored, as under nohup, stays so. This runs before any library does, since UCX takes SIGHUP as it
 * loads. */
static void note_ignored(void) {
    for (int i = 0; i < CG_COUNT(fatal); i++) {
        struct sigaction before;
        ignored[i] = sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler == SIG_IGN;
    }
}
__attribute__((section(".preinit_array"), used)) static void (*const at_start)(void) = note_ignored;

bool install_signal_handlers(void) {
    /* A closed pipe and a file-size limit become failed writes, which are reported. */
    bool ok =
        handle(SIGUSR1, ask_for_checkpoint, SA_RESTART) && handle(SIGPIPE, SIG_IGN, 0) && handle(SIGXFSZ, SIG_IGN, 0);
    for (int i = 0; ok && i < CG_COUNT(fatal); i++)
        ok = ignored[i] ? handle(fatal[i], SIG_IGN, 0) : handle(fatal[i], clean_up, SA_RESETHAND);
    return ok;
}
