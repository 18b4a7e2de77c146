/* Counts the instructions that a comparison of tokens takes, by stepping through it in a child. A clock could
 * not see a difference of a few. */
#include "http/token.h"

#include <glib.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TOKEN_BYTES = 200 }; /* more than strcmp takes in one stride */

static char token[TOKEN_BYTES + 1], guess[TOKEN_BYTES + 1];

/* Negative if this process may not trace. */
static int count_instructions(void)
{
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0 || raise(SIGSTOP) != 0)
            _exit(1);
        _exit(qn_token_matches(guess, token));
    }
    int count = 0, status;
    for (; waitpid(child, &status, 0) == child && WIFSTOPPED(status); count++)
        g_assert_cmpint(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL), ==, 0);
    g_assert_true(WIFEXITED(status) && (count == 0 || WEXITSTATUS(status) == 0));
    return count > 0 ? count : -1;
}

static void test_a_guess_takes_as_long_however_much_of_it_is_right(void)
{
    static const int wrong_at[] = {0, TOKEN_BYTES - 1};
    int counts[G_N_ELEMENTS(wrong_at)];
    memset(token, 't', TOKEN_BYTES);
    g_assert_true(qn_token_matches(token, token));
    for (size_t i = 0; i < G_N_ELEMENTS(wrong_at); i++) {
        memcpy(guess, token, sizeof guess);
        guess[wrong_at[i]] = 'x';
        counts[i] = count_instructions();
    }
    if (counts[0] < 0)
        g_test_skip("ptrace is not allowed");
    g_assert_cmpint(counts[0], ==, counts[1]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/token/a_guess_takes_as_long_however_much_of_it_is_right",
                    test_a_guess_takes_as_long_however_much_of_it_is_right);
    return g_test_run();
}
