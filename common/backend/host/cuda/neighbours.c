#include "neighbours.h"

/* Beyond this many tokens a write is taken to have no bearing on a read, which bounds the search. */
enum { MAX_DISTANCE = 512 };

typedef struct {
    QnToken *items;
    uint32_t first, end; /* a function's body */
    uint32_t write;      /* the array's name, in an assignment to one of its elements */
} Search;

/* The variables that tell a block's threads apart. */
typedef struct {
    GHashTable *here;     /* those that a function assigns, with NULL for any that is alike in all */
    GHashTable *anywhere; /* for its parameters, which are usually named after their arguments */
} LaneWords;

typedef enum { NOTHING, NEIGHBOUR_READ, CHAIN_BROKEN } Sighting;

static uint32_t after_subscripts(const QnToken *items, uint32_t name)
{
    uint32_t at = name + 1;
    while (qn_token_is(&items[at], "["))
        at = items[at].partner + 1;
    return at;
}

/* The first of `texts` that is not inside further brackets, or else the bracket that closes around it. */
static uint32_t next_of(const QnToken *items, uint32_t at, const char *texts)
{
    for (; items[at].text[0] && !qn_token_is_any(&items[at], texts) && !qn_token_is_any(&items[at], ") ] }");
         at++)
        if (qn_token_is_any(&items[at], "( [ {"))
            at = items[at].partner;
    return at;
}

static bool starts_assignment(const QnToken *token)
{
    if (qn_token_is_any(token, "< >"))
        return qn_token_is(token + 1, token->text) && qn_token_is(token + 2, "=");
    if (qn_token_is_any(token, "+ - * / % & | ^"))
        return qn_token_is(token + 1, "=") ||
               (qn_token_is_any(token, "+ -") && qn_token_is(token + 1, token->text));
    return qn_token_is(token, "=") && !qn_token_is(token + 1, "=");
}

static bool is_element(const QnToken *token)
{
    return qn_token_is_word(token) && qn_token_is(token + 1, "[") && !qn_token_is_erased(token) &&
           (!qn_token_is_word(token - 1) || qn_token_is_any(token - 1, "return else do"));
}

static bool is_write(const QnToken *items, uint32_t at)
{
    return is_element(&items[at]) && starts_assignment(&items[after_subscripts(items, at)]);
}

/* Whether these tokens tell the threads of a block apart, and not its blocks. */
static bool is_lane_index(const QnToken *items, uint32_t first, uint32_t end, const LaneWords *words)
{
    bool has_lane = false;
    for (uint32_t i = first; i < end; i++) {
        if (qn_token_is(&items[i], "blockIdx"))
            return false;
        void *is_lane;
        if (g_hash_table_lookup_extended(words->here, items[i].text, NULL, &is_lane))
            has_lane |= is_lane != NULL;
        else
            has_lane |= g_hash_table_contains(words->anywhere, items[i].text);
    }
    return has_lane;
}

static void read_assignments(const QnToken *items, const QnDeclaration *function, LaneWords *words)
{
    g_hash_table_remove_all(words->here);
    for (uint32_t i = function->body; i && i < function->end; i++) {
        char *word = (char *)items[i].text;
        if (!qn_token_is(&items[i + 1], "=") || !starts_assignment(&items[i + 1]) ||
            !qn_token_is_word(&items[i]) || g_hash_table_lookup(words->here, word))
            continue;
        bool is_lane =
            is_lane_index(items, i + 2, MIN(next_of(items, i + 2, ", ;"), i + MAX_DISTANCE), words);
        g_hash_table_insert(words->here, word, is_lane ? word : NULL);
        if (is_lane)
            g_hash_table_add(words->anywhere, word);
    }
}

/* How many of the first `count` tokens are alike, going by `step` from each. */
static uint32_t count_alike(const QnToken *one, const QnToken *other, uint32_t count, int step)
{
    uint32_t n_alike = 0;
    for (; n_alike < count && qn_token_is(one, other->text); one += step, other += step)
        n_alike++;
    return n_alike;
}

/* A thread that writes an element may read it back. */
static bool is_own(const Search *search, uint32_t read, uint32_t length)
{
    const QnToken *items = search->items;
    for (uint32_t i = read - MIN(read - search->first, MAX_DISTANCE);
         i < MIN(search->end, read + MAX_DISTANCE); i++)
        if (count_alike(&items[i], &items[read], length, 1) == length && is_write(items, i))
            return true;
    return false;
}

/* It is spelled as the written element is, but for one more term. */
static bool is_neighbour(const Search *search, uint32_t read)
{
    const QnToken *items = search->items;
    uint32_t write_end = after_subscripts(items, search->write), read_end = after_subscripts(items, read);
    uint32_t length = write_end - search->write;
    if (read_end - read <= length)
        return false;
    uint32_t head = count_alike(&items[search->write], &items[read], length, 1);
    uint32_t tail = count_alike(&items[write_end - 1], &items[read_end - 1], length, -1);
    return head > 1 && head + tail >= length &&
           (qn_token_is_any(&items[read + head], "+ - ^") ||
            qn_token_is_any(&items[read_end - tail - 1], "+ - ^")) &&
           !is_own(search, read, read_end - read);
}

static bool changes_index(const Search *search, const QnToken *word)
{
    bool is_changed = starts_assignment(word + 1) ||
                      (qn_token_is_any(word - 1, "+ -") && qn_token_is(word - 2, word[-1].text));
    uint32_t end = is_changed ? after_subscripts(search->items, search->write) : 0;
    for (uint32_t i = search->write; i < end; i++)
        if (qn_token_is(&search->items[i], word->text) && !qn_token_is(word - 1, "."))
            return true;
    return false;
}

static Sighting look_through(const Search *search, uint32_t first, uint32_t end)
{
    for (uint32_t i = first; i < end && i < first + MAX_DISTANCE; i++) {
        const QnToken *token = &search->items[i];
        if (!qn_token_is_word(token))
            continue;
        if (strcasestr(token->text, "sync") || strstr(token->text, "shfl") || changes_index(search, token))
            return CHAIN_BROKEN;
        if (is_element(token) && is_neighbour(search, i))
            return NEIGHBOUR_READ;
    }
    return NOTHING;
}

/* The end of the loop that starts at `at`, or 0 if none does. */
static uint32_t loop_end(const QnToken *items, uint32_t at)
{
    if (!qn_token_is_any(&items[at], "for while do"))
        return 0;
    uint32_t end = next_of(items, at, "{ ;");
    return (qn_token_is(&items[end], "{") ? items[end].partner : end) + 1;
}

/* Where the accesses that need lockstep begin: at the write, or at a loop that leads back to a read. 0 if
 * none. */
static uint32_t find_exchange(const Search *search)
{
    uint32_t after = next_of(search->items, search->write, ";");
    for (uint32_t loop = search->write; loop > search->first && search->write - loop < MAX_DISTANCE; loop--) {
        uint32_t end = loop_end(search->items, loop);
        if (end > after && look_through(search, after, end) == NOTHING &&
            look_through(search, loop, after) == NEIGHBOUR_READ)
            return loop;
    }
    return look_through(search, after, search->end) == NEIGHBOUR_READ ? search->write : 0;
}

/* Stepping inside the subscript has all lanes evaluate the right of an assignment before any stores. */
static void keep_step(const Search *search, uint32_t first)
{
    for (QnToken *token = &search->items[first]; token < &search->items[search->end]; token++)
        if (qn_token_is(token, search->items[search->write].text) && is_element(token)) {
            token[1].replacement = "[(::quern::keep_step(), ";
            search->items[token[1].partner].replacement = ")]";
        }
}

bool qn_neighbours_keep_step(QnTokens *tokens, const QnOutline *outline)
{
    g_autoptr(GHashTable) here = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) anywhere = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(anywhere, "threadIdx");
    g_hash_table_add(anywhere, "thread_rank");
    LaneWords words = {here, anywhere};
    QnToken *items = tokens->items;
    qn_outline_each (function, outline)
        read_assignments(items, function, &words);
    bool is_found = false;
    qn_outline_each (function, outline) {
        read_assignments(items, function, &words);
        for (uint32_t i = function->body; i && i < function->end && !function->needs_body; i++) {
            if (!is_write(items, i) || !is_lane_index(items, i + 1, after_subscripts(items, i), &words))
                continue;
            Search search = {items, function->body, function->end, i};
            uint32_t first = find_exchange(&search);
            if (first)
                keep_step(&search, first);
            is_found |= first != 0;
        }
    }
    return is_found;
}
