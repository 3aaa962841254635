/* Each method gives every piece its group, and one counting sort then brings those together. */
#include "sampler/grouping.h"

#include <string.h>

#include "base/size.h"
#include "base/sorted.h"
#include "sampler/permutation.h"

static shl_piece *pieces_of(const shl_groups *g) {
    return (shl_piece *)g->pieces.data;
}

static size_t count_of(const shl_groups *g) {
    return g->pieces.size / sizeof(shl_piece);
}

static void *zeros(shl_bytes *bytes, size_t count, size_t size) {
    void *memory = shl_bytes_resize(bytes, (count + 1) * size);
    return memory ? memset(memory, 0, bytes->size) : NULL;
}

/* What the open row of a sequence still takes. `count` is the number of that row. */
static uint64_t room_in_row(shl_groups *g, const shl_grouping *how) {
    uint64_t *used = (uint64_t *)g->scratch[0].data; /* its length, and its pieces */
    if (used[0] == how->capacity || used[1] == how->most_pieces) {
        used[0] = used[1] = 0;
        g->count++;
    }
    return how->capacity - used[0];
}

bool shl_groups_add(shl_groups *g, const shl_grouping *how, shl_piece p) {
    bool is_sequence = how->method == SHL_GROUP_SEQUENTIAL;
    uint64_t left = how->max_length ? SHL_MIN(p.whole, how->max_length) : p.whole;
    if (!how->splits && shl_round_up(left, how->multiple) > how->capacity)
        return false;
    if (count_of(g) == 0) {
        g->count = 0;
        g->pieces.failed |= !zeros(&g->scratch[0], 2, sizeof(uint64_t));
    }
    for (bool has_more = !g->pieces.failed; has_more; p.start += p.length) {
        uint64_t room = is_sequence ? room_in_row(g, how) : how->capacity;
        p.length = SHL_MIN(left, room);
        p.group = g->count;
        ((uint64_t *)g->scratch[0].data)[0] += p.length;
        ((uint64_t *)g->scratch[0].data)[1]++;
        shl_bytes_put(&g->pieces, &p, sizeof p);
        has_more = (left -= p.length) > 0 && !g->pieces.failed;
    }
    return true;
}

/* The pieces' numbers in the low halves, from the longest to the shortest. */
static uint64_t *sort_by_length(shl_groups *g) {
    size_t count = count_of(g);
    uint64_t *keys = shl_bytes_resize(&g->scratch[0], 2 * count * sizeof *keys);
    for (size_t i = 0; keys && i < count; i++)
        keys[i] = (UINT32_MAX - pieces_of(g)[i].length) << 32 | i;
    if (keys)
        shl_sort(keys, keys + count, count);
    return keys;
}

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    for (uint64_t rest; b; a = b, b = rest)
        rest = a % b;
    return a;
}

/* Ranks take neighbouring pieces of a batch. Going through it in long strides gives each of them
 * some of its longer and some of its shorter ones. */
static void fill_budgets(shl_groups *g, const shl_grouping *how, uint64_t *order) {
    size_t count = count_of(g);
    uint64_t *sorted = memcpy(order + count, order, count * sizeof *order);
    for (size_t first = 0, size; first < count; first += size, g->count++) {
        uint64_t longest =
            shl_round_up(pieces_of(g)[(uint32_t)sorted[first]].length, how->multiple);
        size =
            SHL_MIN(SHL_MIN(how->capacity / SHL_MAX(longest, 1), how->most_pieces), count - first);
        uint64_t stride = size * 382 / 1000 + 1;
        while (common_divisor(size, stride) > 1)
            stride++;
        for (size_t i = 0; i < size; i++) {
            order[first + i] = sorted[first + i * stride % size];
            pieces_of(g)[(uint32_t)order[first + i]].group = g->count;
        }
    }
}

/* The open rows, by the room that they have left. */
typedef struct open_rows {
    uint64_t *rooms, *words; /* a bit for each room that some row has, and for each word of those */
    uint32_t *firsts;        /* per room: a row plus 1, or 0 */
    struct open_row {
        uint32_t next, pieces;
    } * rows;
    uint64_t word_count;
} open_rows;

static uint64_t bits_from(const uint64_t *bits, uint64_t first) {
    return bits[first / 64] & UINT64_MAX << first % 64;
}

/* The least that is enough, or UINT64_MAX. */
static uint64_t find_room(const open_rows *o, uint64_t length) {
    uint64_t word = length / 64, bits = bits_from(o->rooms, length);
    for (uint64_t next = word + 1; !bits && next < o->word_count; next = next / 64 * 64 + 64)
        if (bits_from(o->words, next)) {
            word = next / 64 * 64 + (uint64_t)__builtin_ctzll(bits_from(o->words, next));
            bits = o->rooms[word];
        }
    return bits ? word * 64 + (uint64_t)__builtin_ctzll(bits) : UINT64_MAX;
}

static void set_first(open_rows *o, uint64_t room, uint32_t first) {
    uint64_t word = room / 64, bit = UINT64_C(1) << room % 64, word_bit = UINT64_C(1) << word % 64;
    o->firsts[room] = first;
    o->rooms[word] = first ? o->rooms[word] | bit : o->rooms[word] & ~bit;
    o->words[word / 64] =
        o->rooms[word] ? o->words[word / 64] | word_bit : o->words[word / 64] & ~word_bit;
}

/* Best fit decreasing: each piece, from the longest on, goes where it leaves the least room. */
static bool fit_rows(shl_groups *g, const shl_grouping *how, const uint64_t *sorted) {
    size_t count = count_of(g);
    open_rows o = {.word_count = how->capacity / 64 + 1};
    if (!(o.rooms = zeros(&g->scratch[1], 2 * o.word_count + count + how->capacity / 2 + 1, 8)))
        return false;
    o.words = o.rooms + o.word_count;
    o.rows = (struct open_row *)(o.words + o.word_count);
    o.firsts = (uint32_t *)(o.rows + count);
    for (size_t i = 0; i < count; i++) {
        shl_piece *p = &pieces_of(g)[(uint32_t)sorted[i]];
        uint64_t room = find_room(&o, p->length);
        p->group = room == UINT64_MAX ? g->count++ : o.firsts[room] - 1;
        struct open_row *row = &o.rows[p->group];
        if (room != UINT64_MAX)
            set_first(&o, room, row->next);
        room = SHL_MIN(room, how->capacity) - p->length;
        row->next = o.firsts[room];
        if (++row->pieces < how->most_pieces)
            set_first(&o, room, (uint32_t)p->group + 1);
    }
    return true;
}

/* Within a group they keep `order`, or without one that of their positions. */
static bool gather(shl_groups *g, const uint64_t *order, uint64_t key) {
    size_t count = count_of(g);
    uint64_t *starts = zeros(&g->starts, 2 * g->count + 2, sizeof *starts);
    shl_piece *sorted = shl_bytes_resize(&g->scratch[1], g->pieces.size);
    if (!starts || !sorted)
        return false;
    uint64_t *places = starts + g->count + 2;
    shl_permutation shuffle = shl_permutation_make(g->count, key);
    for (uint64_t group = 0; group < g->count; group++)
        places[group] = key ? shl_permutation_at(&shuffle, group) : group;
    for (shl_piece *p = pieces_of(g); p < pieces_of(g) + count; p++)
        starts[(p->group = places[p->group]) + 2]++;
    for (uint64_t group = 1; group <= g->count; group++)
        starts[group + 1] += starts[group];
    for (size_t i = 0; i < count; i++) {
        const shl_piece *p = &pieces_of(g)[order ? (uint32_t)order[i] : i];
        sorted[starts[p->group + 1]++] = *p;
    }
    shl_bytes unsorted = g->pieces;
    g->pieces = g->scratch[1];
    g->scratch[1] = unsorted;
    return true;
}

bool shl_groups_form(shl_groups *g, const shl_grouping *how, uint64_t key) {
    if (g->pieces.failed || count_of(g) >= UINT32_MAX)
        return false;
    if (how->method == SHL_GROUP_SEQUENTIAL) {
        g->count++;
        return gather(g, NULL, 0);
    }
    uint64_t *order = sort_by_length(g);
    if (order && how->method == SHL_GROUP_BEST_FIT)
        return fit_rows(g, how, order) && gather(g, NULL, key);
    if (order)
        fill_budgets(g, how, order);
    return order && gather(g, order, key);
}

void shl_groups_free(shl_groups *g) {
    shl_bytes_free(&g->pieces);
    shl_bytes_free(&g->starts);
    shl_bytes_free(&g->scratch[0]);
    shl_bytes_free(&g->scratch[1]);
}
