#include "inflater.h"

#include <endian.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { RAW_BITS = -15, GZIP_BITS = 15 + 16 };
enum { UNUSED_BITS = 63, IN_LAST_BLOCK = 64, BETWEEN_BLOCKS = 128 }; /* of zlib's data_type */

shard_status shard_fail_truncated_gzip(void) {
    return SHARD_FAIL(SHARD_ERR_INPUT, "the gzip data is truncated: copy or download the file again");
}

shard_status shard_fail_corrupt_gzip(void) {
    return SHARD_FAIL(SHARD_ERR_INPUT, "the gzip data is corrupt: copy or download the file again");
}

static shard_status fail_memory(void) { return SHARD_FAIL(SHARD_ERR_MEMORY, "out of host memory while unzipping"); }

shard_status shard_inflater_start(shard_inflater *inflater) {
    inflater->zip.next_in = inflater->input;
    return inflateInit2(&inflater->zip, RAW_BITS) == Z_OK ? SHARD_OK : fail_memory();
}

void shard_inflater_end(shard_inflater *inflater) { (void)inflateEnd(&inflater->zip); }

/* Buffers at least `bytes` bytes, unless the file ends first. */
static shard_status buffer(shard_inflater *inflater, uInt bytes) {
    z_stream *zip = &inflater->zip;
    while (zip->avail_in < bytes) {
        zip->next_in = memmove(inflater->input, zip->next_in, zip->avail_in);
        const ssize_t got = pread(inflater->descriptor, inflater->input + zip->avail_in,
                                  sizeof inflater->input - zip->avail_in, inflater->offset);
        if (got == 0) break;
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) return SHARD_FAIL(SHARD_ERR_INPUT, "cannot be read: %s", strerror(errno));
        zip->avail_in += (uInt)got;
        inflater->offset += got;
    }
    return SHARD_OK;
}

bool shard_inflater_seek(shard_inflater *inflater, int64_t bit, const unsigned char *window, size_t window_bytes) {
    z_stream *zip = &inflater->zip;
    inflater->part = SHARD_IN_BLOCKS;
    inflater->offset = bit / 8;
    zip->avail_in = 0;
    if (buffer(inflater, 1) != SHARD_OK || zip->avail_in == 0 || inflateReset2(zip, RAW_BITS) != Z_OK) return false;
    zip->avail_in--;
    return inflatePrime(zip, 8 - (int)(bit % 8), *zip->next_in++ >> bit % 8) == Z_OK &&
           inflateSetDictionary(zip, window, (uInt)window_bytes) == Z_OK;
}

int64_t shard_inflater_bit(const shard_inflater *inflater) {
    return 8 * (inflater->offset - inflater->zip.avail_in) - (inflater->zip.data_type & UNUSED_BITS);
}

static shard_status read_trailer(shard_inflater *inflater) {
    z_stream *zip = &inflater->zip;
    uint32_t words[2];
    SHARD_CHECK(buffer(inflater, sizeof words));
    if (zip->avail_in < sizeof words) return shard_fail_truncated_gzip();
    memcpy(words, zip->next_in, sizeof words);
    zip->next_in += sizeof words;
    zip->avail_in -= sizeof words;
    inflater->trailer = (shard_checksum){le32toh(words[0]), le32toh(words[1])};
    inflater->part = SHARD_BEFORE_MEMBER;
    return SHARD_OK;
}

static shard_status step(shard_inflater *inflater, shard_inflation *event) {
    z_stream *zip = &inflater->zip;
    if (inflater->part == SHARD_IN_TRAILER) {
        *event = SHARD_INFLATED_MEMBER;
        return read_trailer(inflater);
    }
    SHARD_CHECK(buffer(inflater, 2));
    if (inflater->part == SHARD_BEFORE_MEMBER) {
        if (zip->avail_in < 2 || memcmp(zip->next_in, "\x1f\x8b", 2) != 0) {
            *event = SHARD_INFLATED_ALL;
            return SHARD_OK;
        }
        (void)inflateReset2(zip, GZIP_BITS);
        inflater->part = SHARD_IN_HEADER;
    }
    switch (inflate(zip, Z_BLOCK)) {
    case Z_OK: break;
    case Z_STREAM_END: inflater->part = SHARD_IN_TRAILER; return SHARD_OK;
    case Z_BUF_ERROR:
        if (zip->avail_in == 0) return shard_fail_truncated_gzip();
        break;
    case Z_MEM_ERROR: return fail_memory();
    default: return shard_fail_corrupt_gzip();
    }
    if ((zip->data_type & (BETWEEN_BLOCKS | IN_LAST_BLOCK)) != BETWEEN_BLOCKS) return SHARD_OK;
    *event = SHARD_INFLATED_BLOCK;
    if (inflater->part == SHARD_IN_HEADER) (void)inflateReset2(zip, RAW_BITS);
    inflater->part = SHARD_IN_BLOCKS;
    return SHARD_OK;
}

shard_inflation shard_inflate(shard_inflater *inflater, unsigned char *text, size_t room, size_t *bytes) {
    shard_inflation event = SHARD_INFLATED_SOME;
    inflater->zip.next_out = text + *bytes;
    inflater->zip.avail_out = (uInt)(room - *bytes);
    const shard_status status = step(inflater, &event);
    *bytes = room - inflater->zip.avail_out;
    return status == SHARD_OK ? event : SHARD_INFLATE_FAILED;
}

/* At least 57 bits, from `bit` on. */
static uint64_t bits_at(const unsigned char *bytes, int64_t bit) {
    uint64_t word = 0;
    memcpy(&word, bytes + bit / 8, sizeof word);
    return le64toh(word) >> bit % 8;
}

/* RFC 1951: a block with its own codes begins with its type and three counts, and then gives the 3-bit lengths of a
 * first code, which must be complete. Other blocks are rare in text, and have too little to be told by. */
static bool may_start_block(const unsigned char *bytes, int64_t bit) {
    enum { OWN_CODES = 2, MOST_EXTRA_CODES = 29, COUNTS_END = 17, WHOLE_CODE = 128 };
    const uint64_t head = bits_at(bytes, bit);
    if ((head >> 1 & 3) != OWN_CODES || (head >> 3 & 31) > MOST_EXTRA_CODES || (head >> 8 & 31) > MOST_EXTRA_CODES)
        return false;
    uint64_t lengths = bits_at(bytes, bit + COUNTS_END) & (((uint64_t)1 << 3 * ((head >> 13 & 15) + 4)) - 1);
    int covered = 0;
    for (; lengths && covered <= WHOLE_CODE; lengths >>= 3) covered += (WHOLE_CODE >> (lengths & 7)) % WHOLE_CODE;
    return covered == WHOLE_CODE;
}

int64_t shard_inflater_find_block(shard_inflater *inflater, int64_t first, int64_t end, unsigned char *scratch) {
    enum { TRIAL_BYTES = 1 << 15, MARGIN = 16, MOST_BYTES = SHARD_SEARCH_BYTES - TRIAL_BYTES - SHARD_WINDOW_BYTES };
    unsigned char *trial = scratch + MOST_BYTES, *window = memset(trial + TRIAL_BYTES, 0, SHARD_WINDOW_BYTES);
    const int64_t wanted = end - first + MARGIN < MOST_BYTES ? end - first + MARGIN : MOST_BYTES;
    const int64_t bits = 8 * (pread(inflater->descriptor, scratch, (size_t)wanted, first) - MARGIN);
    for (int64_t bit = 0; bit < bits; bit++) {
        if (!may_start_block(scratch, bit) ||
            !shard_inflater_seek(inflater, 8 * first + bit, window, SHARD_WINDOW_BYTES))
            continue;
        size_t bytes = 0;
        while (bytes < TRIAL_BYTES && shard_inflate(inflater, trial, TRIAL_BYTES, &bytes) < SHARD_INFLATED_ALL) {
        }
        if (bytes == TRIAL_BYTES) return 8 * first + bit;
    }
    return -1;
}
