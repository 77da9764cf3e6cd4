/* The parts of reading that need no ranks: the short cut for numbers, and unzipping on several threads. */
#define _GNU_SOURCE
#include "src/io/decimal.h"
#include "src/io/unzip.h"
#include "test.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

enum { WORD_ROOM = 160 };

/* Returns whether the short cut took the word. */
static bool expect_as_strtod(const char *word) {
    char line[WORD_ROOM] = {0}, *expected_end = NULL;
    snprintf(line, sizeof line, "%s\n", word);
    double value = 0;
    const double expected = strtod(line, &expected_end);
    const char *end = shard_parse_plain_real(line, line + sizeof line, &value);
    if (end && (end != expected_end || value != expected || !signbit(value) != !signbit(expected)))
        FAIL("%s is read as %a, and not %a", word, value, expected);
    return end != NULL;
}

TEST_CPU(the_short_cut_rounds_as_strtod_does) {
    enum { WORDS = 100000 };
    test_random random = {3};
    char word[WORD_ROOM / 2];
    int taken = 0;
    for (int i = 0; i < WORDS; i++) {
        const double value = ldexp(test_random_between(&random, -1, 1), (int)test_random_below(&random, 1700) - 850);
        snprintf(word, sizeof word, "%.*e", i % 19, value);
        taken += expect_as_strtod(word);
        /* As near to a tie as 19 digits come. */
        snprintf(word, sizeof word, "%.18Le", ((long double)value + nextafter(value, 0)) / 2);
        expect_as_strtod(word);
        snprintf(word, sizeof word, "%.*f", i % 28, ldexp(test_random_between(&random, -1, 1), i % 100 - 35));
        expect_as_strtod(word);
    }
    EXPECT("most usual words take it", taken > 0.98 * WORDS);
    static const char *const plain[] = {
        "0", "-0.0", "5.", "1E+22", "0.000000001234567890123456", "0.99999999999999999"};
    for (size_t i = 0; i < COUNT(plain); i++) EXPECT(plain[i], expect_as_strtod(plain[i]));
    static const char *const others[] = {"9007199254740993",
                                         "18446744073709551617",
                                         "1e+309",
                                         "1e-320",
                                         "1e+0001000",
                                         "1e+",
                                         "1.5D0",
                                         "1.5-100",
                                         "1.2.3",
                                         "1,5",
                                         "-",
                                         "1\xc2\xa0"};
    for (size_t i = 0; i < COUNT(others); i++) EXPECT(others[i], !expect_as_strtod(others[i]));
}

TEST_CPU(the_short_cut_reads_indices_of_every_length) {
    char line[WORD_ROOM] = {0};
    for (int64_t index = 9, digits = 1; digits <= 18; index = 10 * index + digits++ % 10) {
        int64_t read = 0;
        snprintf(line, sizeof line, "%" PRId64 " 1\n", index);
        const char *end = shard_parse_plain_count(line, line + sizeof line, &read);
        EXPECT(line, digits <= 16 ? end == line + digits && read == index : !end);
    }
}

enum { TEXT_BYTES = 10 << 20 };

typedef struct {
    unsigned char *bytes;
    size_t count;
} bytes;

static bytes sample_text(void) {
    const bytes text = {test_alloc(TEXT_BYTES + WORD_ROOM, 1), TEXT_BYTES};
    test_random random = {5};
    for (size_t at = 0, line = 0; at < TEXT_BYTES; line++)
        at += (size_t)sprintf((char *)text.bytes + at, "%zu %" PRId64 " 1.%" PRId64 "e-03 %% \xc3\xa9\n", line / 9,
                              test_random_below(&random, 1000000), test_random_below(&random, INT64_MAX));
    return text;
}

static bytes zip(bytes text, int level, int strategy, size_t member_bytes) {
    bytes zipped = {test_alloc(2, TEXT_BYTES), 0};
    for (size_t done = 0; done < text.count; done += member_bytes) {
        z_stream stream = {.next_in = text.bytes + done,
                           .avail_in = (uInt)(member_bytes < text.count - done ? member_bytes : text.count - done),
                           .next_out = zipped.bytes + zipped.count,
                           .avail_out = (uInt)(2 * (size_t)TEXT_BYTES - zipped.count)};
        EXPECT_EQ("starting", deflateInit2(&stream, level, Z_DEFLATED, 15 + 16, 8, strategy), Z_OK);
        EXPECT_EQ("zipping", deflate(&stream, Z_FINISH), Z_STREAM_END);
        zipped.count += stream.total_out;
        deflateEnd(&stream);
    }
    return zipped;
}

/* Reads a little on one thread first, as for a header. */
static shard_status unzip(bytes zipped, int threads, bytes *text) {
    enum { HEADER_BYTES = 5000 };
    const int file = memfd_create("zipped", 0);
    EXPECT_EQ("a scratch file", write(file, zipped.bytes, zipped.count), zipped.count);
    shard_unzipper *unzipper = NULL;
    bool used = false;
    MUST(shard_unzipper_create(file, &unzipper));
    MUST(shard_unzip(unzipper, (char *)text->bytes, HEADER_BYTES, &text->count));
    MUST(shard_unzipper_use_threads(unzipper, threads, &used));
    EXPECT_EQ("threads are used", used, threads > 1);
    const shard_status status = shard_unzip(unzipper, (char *)text->bytes + HEADER_BYTES, TEXT_BYTES, &text->count);
    text->count += HEADER_BYTES;
    shard_unzipper_destroy(unzipper);
    close(file);
    return status;
}

static bool same_bytes(bytes a, bytes b) { return a.count == b.count && memcmp(a.bytes, b.bytes, a.count) == 0; }

TEST_CPU(threads_unzip_every_kind_of_block_and_member) {
    static const struct {
        const char *name;
        int level, strategy, threads;
        size_t member_bytes;
    } cases[] = {{"one member", 1, Z_DEFAULT_STRATEGY, 4, TEXT_BYTES},
                 {"more threads than pieces", 1, Z_DEFAULT_STRATEGY, 23, 4000000},
                 {"small members", 1, Z_DEFAULT_STRATEGY, 5, 20000},
                 {"more members than a piece holds", 1, Z_DEFAULT_STRATEGY, 4, 3000},
                 {"fixed codes", 1, Z_FIXED, 4, TEXT_BYTES},
                 {"stored blocks", 0, Z_DEFAULT_STRATEGY, 4, TEXT_BYTES}};
    const bytes text = sample_text();
    bytes read = {test_alloc(2, TEXT_BYTES), 0};
    for (size_t i = 0; i < COUNT(cases); i++) {
        bytes zipped = zip(text, cases[i].level, cases[i].strategy, cases[i].member_bytes);
        zipped.count += 100; /* zeros, as tar pads with */
        EXPECT_OK(unzip(zipped, cases[i].threads, &read));
        EXPECT(cases[i].name, same_bytes(read, text));
    }
}

TEST_CPU(threads_meet_damage_where_one_does) {
    const bytes zipped = zip(sample_text(), 1, Z_DEFAULT_STRATEGY, 3500000);
    bytes alone = {test_alloc(2, TEXT_BYTES), 0}, together = {test_alloc(2, TEXT_BYTES), 0};
    test_random random = {9};
    for (int round = 0; round < 8; round++) {
        const bool cut = round % 2;
        const size_t place = round < 2 ? zipped.count - 3 : 50000 + (size_t)test_random_below(&random, 3000000);
        const bytes damaged = {zipped.bytes, cut ? place : zipped.count};
        test_describe("%s at %zu", cut ? "cut" : "changed", place);
        zipped.bytes[place] ^= 0x55;
        EXPECT_ERROR(unzip(damaged, 1, &alone), SHARD_ERR_INPUT, cut ? "truncated" : "corrupt");
        EXPECT_ERROR(unzip(damaged, 6, &together), SHARD_ERR_INPUT, cut ? "truncated" : "corrupt");
        EXPECT("the text before it", same_bytes(alone, together));
        zipped.bytes[place] ^= 0x55;
    }
}
