/* A block of gzip data may copy from the 32 KiB of text before it, so threads cannot simply start anywhere. Each one
 * guesses where a block starts, and inflates from there twice, after two made-up windows whose bytes together spell
 * their own position. Where the two texts differ, they so tell which byte of the true window belongs there. A guess is
 * kept only if the piece before ends exactly at it. Whatever else happens is left to the one inflater that knows its
 * window, which therefore meets every fault itself. */
#include "unzip.h"

#include "inflater.h"
#include "kernels/base/buffer.h"
#include "tasks.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_THREADS = 4, /* since a guessed piece costs over twice as much */
    PIECE_BYTES = 3 << 19,
    PIECE_ROOM = 1 << 22,
    LEAST_ZIPPED_BYTES = 1 << 10,
    MOST_MEMBERS = 255 /* that end in one piece */
};

/* Text of one member, up to that member's end unless it is the last of its piece. */
typedef struct {
    size_t end;
    shard_checksum declared;
    uint32_t crc;
} segment;

typedef struct {
    shard_inflater inflater;
    int64_t first_bit, goal_bit, end_bit; /* the first and the last are -1 if no block is known to start there */
    unsigned char *text, *other_text;
    size_t bytes, unsure_bytes; /* only the first member's can come from the window */
    segment segments[MOST_MEMBERS + 1];
    int members;
    unsigned char sources[SHARD_WINDOW_BYTES + UINT8_MAX + 1]; /* the true window, and then every byte */
} piece;

struct shard_unzipper {
    shard_inflater inflater;
    shard_checksum member; /* of the present member's text so far */
    bool ended;
    shard_status status; /* given, with `error`, once all text before it has been */
    shard_error error;
    int threads;
    piece *pieces; /* the first is made by `inflater` */
    int ready, next;
    size_t given;         /* of the next piece */
    int64_t zipped_bytes; /* for a piece, going by the latest ones */
    unsigned char made_up[2][SHARD_WINDOW_BYTES];
};

shard_status shard_unzipper_create(int descriptor, shard_unzipper **out) {
    SHARD_CHECK(SHARD_HOST_ALLOC(*out, 1));
    (*out)->inflater.descriptor = descriptor;
    return shard_inflater_start(&(*out)->inflater);
}

void shard_unzipper_destroy(shard_unzipper *unzipper) {
    if (!unzipper) return;
    for (int i = 0; i < unzipper->threads; i++) {
        shard_inflater_end(&unzipper->pieces[i].inflater);
        free(unzipper->pieces[i].text);
    }
    shard_inflater_end(&unzipper->inflater);
    free(unzipper->pieces);
    free(unzipper);
}

shard_status shard_unzipper_use_threads(shard_unzipper *unzipper, int threads, bool *used) {
    *used = threads >= LEAST_THREADS;
    if (!*used) return SHARD_OK;
    SHARD_CHECK(SHARD_HOST_ALLOC(unzipper->pieces, threads));
    unzipper->threads = threads;
    unzipper->zipped_bytes = PIECE_BYTES / 4;
    for (piece *each = unzipper->pieces; each < unzipper->pieces + threads; each++) {
        each->inflater.descriptor = unzipper->inflater.descriptor;
        SHARD_CHECK(shard_inflater_start(&each->inflater));
        SHARD_CHECK(shard_host_resize(2, PIECE_ROOM, (void *)&each->text));
        each->other_text = each->text + PIECE_ROOM;
    }
    /* The top bits differ, so that no byte of the window passes for text. */
    for (int place = 0; place < SHARD_WINDOW_BYTES; place++) {
        unzipper->made_up[0][place] = (unsigned char)place;
        unzipper->made_up[1][place] = (unsigned char)(place >> 8 | (~place & 0x80));
    }
    return SHARD_OK;
}

static void stop(shard_unzipper *unzipper, shard_status status) {
    unzipper->ended = true;
    unzipper->status = status;
    if (status != SHARD_OK) unzipper->error = *shard_thread_error();
}

static void end_member(shard_unzipper *unzipper, shard_checksum declared) {
    if (declared.crc != unzipper->member.crc || declared.bytes != unzipper->member.bytes)
        stop(unzipper, shard_fail_corrupt_gzip());
    unzipper->member = (shard_checksum){0};
}

/* Until `room` is full, or the text ends, or a block starts at `goal_bit` or later. Returns that bit, or else -1. */
static int64_t inflate_in_order(shard_unzipper *unzipper, int64_t goal_bit, unsigned char *text, size_t room,
                                size_t *bytes) {
    while (*bytes < room && !unzipper->ended) {
        const size_t before = *bytes;
        const shard_inflation event = shard_inflate(&unzipper->inflater, text, room, bytes);
        unzipper->member.crc = (uint32_t)crc32(unzipper->member.crc, text + before, (uInt)(*bytes - before));
        unzipper->member.bytes += (uint32_t)(*bytes - before);
        if (event == SHARD_INFLATED_MEMBER) end_member(unzipper, unzipper->inflater.trailer);
        if (event >= SHARD_INFLATED_ALL) stop(unzipper, event == SHARD_INFLATED_ALL ? SHARD_OK : SHARD_ERR_INPUT);
        const int64_t bit = shard_inflater_bit(&unzipper->inflater);
        if (event == SHARD_INFLATED_BLOCK && bit >= goal_bit) return bit;
    }
    return -1;
}

/* Takes whole blocks, up to the goal or to anything that is in the way. */
static void inflate_guess(const shard_unzipper *unzipper, piece *own) {
    shard_inflater *inflater = &own->inflater;
    if (!shard_inflater_seek(inflater, own->first_bit, unzipper->made_up[0], SHARD_WINDOW_BYTES)) return;
    size_t bytes = 0;
    for (int members = 0; own->end_bit < own->goal_bit && bytes < PIECE_ROOM && members < MOST_MEMBERS;) {
        const shard_inflation event = shard_inflate(inflater, own->text, PIECE_ROOM, &bytes);
        if (event >= SHARD_INFLATED_ALL) break;
        if (event == SHARD_INFLATED_MEMBER) own->segments[members++] = (segment){bytes, inflater->trailer, 0};
        if (event != SHARD_INFLATED_BLOCK) continue;
        own->end_bit = shard_inflater_bit(inflater);
        own->bytes = bytes;
        own->members = members;
    }
    own->segments[own->members].end = own->bytes;
    own->unsure_bytes = own->segments[0].end;
    bool sound = shard_inflater_seek(inflater, own->first_bit, unzipper->made_up[1], SHARD_WINDOW_BYTES);
    for (bytes = 0; sound && bytes < own->unsure_bytes;)
        sound = shard_inflate(inflater, own->other_text, own->unsure_bytes, &bytes) < SHARD_INFLATED_ALL;
    if (!sound) own->end_bit = -1;
}

static shard_status find_start(void *job, int64_t index, int lane) {
    (void)lane;
    const shard_unzipper *unzipper = job;
    piece *own = &unzipper->pieces[index];
    const int64_t first = shard_inflater_bit(&unzipper->inflater) / 8 + 1 + index * unzipper->zipped_bytes;
    own->first_bit =
        index > 0 ? shard_inflater_find_block(&own->inflater, first, first + unzipper->zipped_bytes, own->text) : -1;
    return SHARD_OK;
}

static shard_status inflate_piece(void *job, int64_t index, int lane) {
    (void)lane;
    shard_unzipper *unzipper = job;
    piece *own = &unzipper->pieces[index];
    own->bytes = own->unsure_bytes = 0;
    own->members = 0;
    own->end_bit = -1;
    if (index == 0) own->end_bit = inflate_in_order(unzipper, own->goal_bit, own->text, PIECE_ROOM, &own->bytes);
    else if (own->first_bit >= 0) inflate_guess(unzipper, own);
    return SHARD_OK;
}

/* Where a byte is found in the piece's `sources`. */
static uint16_t source_of(uint8_t byte, uint8_t other) {
    return byte == other ? SHARD_WINDOW_BYTES + byte : byte | (other & 0x7f) << 8;
}

/* In two loops, of which the first takes vector instructions. */
static void resolve(const piece *own, size_t first, size_t end, unsigned char *to) {
    enum { AT_ONCE = 1 << 10 };
    uint16_t places[AT_ONCE];
    for (; first < end; first += AT_ONCE, to += AT_ONCE) {
        const size_t count = end - first < AT_ONCE ? end - first : AT_ONCE;
        for (size_t i = 0; i < count; i++) places[i] = source_of(own->text[first + i], own->other_text[first + i]);
        for (size_t i = 0; i < count; i++) to[i] = own->sources[places[i]];
    }
}

/* Gives a piece its window, and then moves that on to the piece's end. Only its last `*known` bytes are of the member;
 * if the piece copies from before them, this returns false and changes nothing. */
static bool pass_window(piece *own, unsigned char *window, size_t *known) {
    for (size_t i = 0; *known < SHARD_WINDOW_BYTES && i < own->unsure_bytes; i++)
        if (source_of(own->text[i], own->other_text[i]) < SHARD_WINDOW_BYTES - *known) return false;
    memcpy(own->sources, window, SHARD_WINDOW_BYTES);
    for (int byte = 0; byte <= UINT8_MAX; byte++) own->sources[SHARD_WINDOW_BYTES + byte] = (unsigned char)byte;
    const size_t own_bytes = own->bytes - (own->members > 0 ? own->segments[own->members - 1].end : 0);
    const size_t added = (size_t)shard_min((int64_t)own_bytes, SHARD_WINDOW_BYTES), kept = SHARD_WINDOW_BYTES - added;
    memmove(window, window + added, kept);
    if (own->members > 0) memcpy(window + kept, own->text + own->bytes - added, added);
    else resolve(own, own->bytes - added, own->bytes, window + kept);
    *known = (size_t)shard_min((int64_t)(added + (own->members > 0 ? 0 : *known)), SHARD_WINDOW_BYTES);
    return true;
}

/* Finds the pieces that follow each other, gives each its window, and moves the inflater past them. */
static void link_pieces(shard_unzipper *unzipper) {
    unsigned char window[SHARD_WINDOW_BYTES] = {0};
    uInt length = 0;
    (void)inflateGetDictionary(&unzipper->inflater.zip, window, &length);
    size_t known = length;
    memmove(window + SHARD_WINDOW_BYTES - known, window, known);
    int64_t bit = unzipper->pieces[0].end_bit;
    for (unzipper->ready = 1; unzipper->ready < unzipper->threads; unzipper->ready++) {
        piece *own = &unzipper->pieces[unzipper->ready];
        if (own->first_bit < 0) continue;
        if (own->first_bit != bit || own->end_bit < 0 || !pass_window(own, window, &known)) break;
        bit = own->end_bit;
    }
    if (bit != unzipper->pieces[0].end_bit &&
        !shard_inflater_seek(&unzipper->inflater, bit, window + SHARD_WINDOW_BYTES - known, known))
        stop(unzipper, shard_fail_truncated_gzip());
}

static shard_status finish_piece(void *job, int64_t index, int lane) {
    (void)lane;
    piece *own = &((shard_unzipper *)job)->pieces[index];
    if (own->first_bit < 0) return SHARD_OK;
    resolve(own, 0, own->unsure_bytes, own->text);
    size_t begin = 0;
    for (segment *each = own->segments; each <= own->segments + own->members; begin = each++->end)
        each->crc = (uint32_t)crc32(0, own->text + begin, (uInt)(each->end - begin));
    return SHARD_OK;
}

/* The text ends with the first member that is not as its trailer declares. */
static void check_members(shard_unzipper *unzipper) {
    shard_checksum *member = &unzipper->member;
    for (int i = 1; i < unzipper->ready; i++) {
        piece *own = &unzipper->pieces[i];
        for (int k = 0; own->first_bit >= 0 && k <= own->members; k++) {
            const segment *each = &own->segments[k];
            const size_t bytes = each->end - (k > 0 ? each[-1].end : 0);
            *member = (shard_checksum){(uint32_t)crc32_combine(member->crc, each->crc, (z_off_t)bytes),
                                       member->bytes + (uint32_t)bytes};
            if (k == own->members) break;
            const bool sound = each->declared.crc == member->crc && each->declared.bytes == member->bytes;
            end_member(unzipper, each->declared);
            if (sound) continue;
            own->bytes = each->end;
            unzipper->ready = i + 1;
            return;
        }
    }
}

static void make_pieces(shard_unzipper *unzipper) {
    const int threads = unzipper->threads;
    const int64_t start_bit = shard_inflater_bit(&unzipper->inflater);
    (void)shard_run_tasks(threads, threads, find_start, unzipper);
    for (int64_t i = threads - 1, goal = start_bit + 8 * unzipper->zipped_bytes * threads; i >= 0; i--) {
        unzipper->pieces[i].goal_bit = goal;
        if (unzipper->pieces[i].first_bit >= 0) goal = unzipper->pieces[i].first_bit;
    }
    (void)shard_run_tasks(threads, threads, inflate_piece, unzipper);
    link_pieces(unzipper);
    (void)shard_run_tasks(threads, unzipper->ready, finish_piece, unzipper);
    check_members(unzipper);
    double text_bytes = 1;
    for (int i = 0; i < unzipper->ready; i++) text_bytes += (double)unzipper->pieces[i].bytes;
    const double shrinkage = (double)(shard_inflater_bit(&unzipper->inflater) - start_bit) / 8 / text_bytes;
    unzipper->zipped_bytes = LEAST_ZIPPED_BYTES + (int64_t)(PIECE_BYTES * (shrinkage < 1 ? shrinkage : 1));
    unzipper->next = 0;
}

shard_status shard_unzip(shard_unzipper *unzipper, char *to, size_t bytes, size_t *got) {
    *got = 0;
    if (unzipper->threads == 0) inflate_in_order(unzipper, INT64_MAX, (unsigned char *)to, bytes, got);
    while (*got < bytes && (unzipper->next < unzipper->ready || !unzipper->ended)) {
        if (unzipper->next == unzipper->ready) make_pieces(unzipper);
        const piece *from = &unzipper->pieces[unzipper->next];
        const size_t count = (size_t)shard_min((int64_t)(from->bytes - unzipper->given), (int64_t)(bytes - *got));
        memcpy(to + *got, from->text + unzipper->given, count);
        *got += count;
        unzipper->given += count;
        if (unzipper->given < from->bytes) continue;
        unzipper->next++;
        unzipper->given = 0;
    }
    if (*got == bytes || unzipper->status == SHARD_OK) return SHARD_OK;
    *shard_thread_error() = unzipper->error;
    return unzipper->status;
}
