#include "scheduler/backlog.h"

static void lane_free(void *data)
{
    QnLane *lane = data;
    g_free((char *)lane->demand.selector.node);
    g_free((char *)lane->demand.selector.id);
    g_free((char *)lane->demand.selector.name);
    g_tree_unref(lane->lines);
    g_free(lane);
}

static guint line_hash(const void *line)
{
    return (guint)((const QnLine *)line)->key;
}

static gboolean line_equal(const void *first, const void *second)
{
    const QnLine *a = first, *b = second;
    return a->key == b->key && a->lane == b->lane;
}

static int compare_lines(const void *a, const void *b)
{
    return qn_want_compare(qn_line_first(a), qn_line_first(b));
}

void qn_backlog_init(QnBacklog *backlog)
{
    *backlog = (QnBacklog){
        .lanes = g_ptr_array_new_with_free_func(lane_free),
        .places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        .lines = g_hash_table_new_full(line_hash, line_equal, g_free, NULL)};
}

void qn_backlog_clear(QnBacklog *backlog)
{
    g_ptr_array_unref(backlog->lanes);
    g_hash_table_unref(backlog->places);
    g_hash_table_unref(backlog->lines);
}

static GPtrArray *lanes_at(const QnBacklog *backlog, const char *place)
{
    return place ? g_hash_table_lookup(backlog->places, place) : backlog->lanes;
}

void qn_backlog_list(const QnBacklog *backlog, const char *place, GPtrArray *lanes)
{
    GPtrArray *found = lanes_at(backlog, place);
    if (found)
        g_ptr_array_extend(lanes, found, NULL, NULL);
}

/* Sizes within a factor of 16 share a lane. */
static uint64_t least_of_class(uint64_t size_bytes)
{
    return size_bytes < 1 << 20 ? 0 : (uint64_t)1 << (g_bit_storage(size_bytes) - 1) / 4 * 4;
}

static bool is_same_sort(const QnDemand *a, const QnDemand *b)
{
    const QnSelector *s = &a->selector, *t = &b->selector;
    return a->language == b->language && a->blas_dtypes == b->blas_dtypes &&
           a->has_host_program == b->has_host_program && a->total_bytes == b->total_bytes &&
           s->kind == t->kind && s->backend == t->backend && s->emulated == t->emulated &&
           !g_strcmp0(s->node, t->node) && !g_strcmp0(s->id, t->id) && !g_strcmp0(s->name, t->name);
}

static QnLane *lane_for(QnBacklog *backlog, const QnDemand *demand)
{
    const char *place = qn_demand_place(demand);
    GPtrArray *lanes = lanes_at(backlog, place);
    if (!lanes)
        g_hash_table_insert(backlog->places, g_strdup(place),
                            lanes = g_ptr_array_new_with_free_func(lane_free));
    QnLane lane = {.demand = qn_demand_sort(demand)};
    lane.demand.total_bytes = least_of_class(demand->total_bytes);
    for (guint i = 0; i < lanes->len; i++)
        if (is_same_sort(&((QnLane *)lanes->pdata[i])->demand, &lane.demand))
            return lanes->pdata[i];
    QnSelector *selector = &lane.demand.selector;
    selector->node = g_strdup(selector->node);
    selector->id = g_strdup(selector->id);
    selector->name = g_strdup(selector->name);
    lane.lines = g_tree_new(compare_lines);
    g_ptr_array_add(lanes, g_memdup2(&lane, sizeof lane));
    return lanes->pdata[lanes->len - 1];
}

static void remove_lane(QnBacklog *backlog, QnLane *lane)
{
    const char *place = qn_demand_place(&lane->demand);
    GPtrArray *lanes = lanes_at(backlog, place);
    if (place && lanes->len == 1)
        g_hash_table_remove(backlog->places, place);
    else
        g_ptr_array_remove_fast(lanes, lane);
}

static uint64_t key_of(const QnWant *want)
{
    const uint64_t traits[] = {want->priority, want->units, want->demand.total_bytes,
                               want->demand.largest_bytes, want->upload_bytes};
    uint64_t key = want->work;
    for (size_t i = 0; i < G_N_ELEMENTS(traits); i++)
        key = qn_mix(key, traits[i]);
    for (uint32_t i = 0; i < want->blocks.count; i++)
        key = qn_mix(key, want->blocks.items[i].block);
    return key;
}

/* The link that a want goes before, or NULL. It is nearly always the newest, or one that has come back. */
static GList *find_successor(const QnLine *line, const QnWant *want)
{
    GList *front = line->wants.head, *back = line->wants.tail;
    for (; back && qn_want_compare(want, back->data) < 0; front = front->next, back = back->prev)
        if (qn_want_compare(want, front->data) < 0)
            return front;
    return back ? back->next : front;
}

void qn_backlog_add(QnBacklog *backlog, int64_t now_ns, QnWant *want)
{
    QnLine sought = {.lane = lane_for(backlog, &want->demand), .key = key_of(want), .moved_ns = now_ns};
    QnLine *line = g_hash_table_lookup(backlog->lines, &sought);
    if (!line)
        g_hash_table_add(backlog->lines, line = g_memdup2(&sought, sizeof sought));
    GList *successor = find_successor(line, want);
    bool is_first = successor == line->wants.head;
    if (is_first && successor)
        g_tree_remove(line->lane->lines, line);
    want->line = line;
    want->link = (GList){.data = want};
    g_queue_insert_before_link(&line->wants, successor, &want->link);
    if (is_first)
        g_tree_insert(line->lane->lines, line, NULL);
    line->lane->n_wants++;
}

void qn_backlog_remove(QnBacklog *backlog, int64_t now_ns, QnWant *want)
{
    QnLine *line = g_steal_pointer(&want->line);
    QnLane *lane = line->lane;
    bool was_first = qn_line_first(line) == want;
    if (was_first)
        g_tree_remove(lane->lines, line);
    g_queue_unlink(&line->wants, &want->link);
    line->moved_ns = now_ns;
    if (line->wants.length == 0)
        g_hash_table_remove(backlog->lines, line);
    else if (was_first)
        g_tree_insert(lane->lines, line, NULL);
    if (--lane->n_wants == 0)
        remove_lane(backlog, lane);
}
