#include "client/hdf5/filters.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/hdf5/chunk_codec.h"
#include "proto/dialects/lz4_blocks.h"
#include "proto/files/filetype.h"

enum { ELEMENT_INDEX = 2, CODEC_INDEX = 4, VALUES_MAX = 8 };

#define IN_HDF5PLUGIN                                                                              \
    "run `pip install hdf5plugin`, and set HDF5_PLUGIN_PATH to that package's folder `plugins`"

static const struct known_filter {
    H5Z_filter_t id;
    const char *name, *package; /* Debian's, or NULL if it has none */
} known_filters[] = {
    {307, "bzip2", "hdf5-filter-plugin"},
    {32000, "LZF", "hdf5-plugin-lzf"},
    {32001, "Blosc", "hdf5-filter-plugin-blosc-serial"},
    {32013, "ZFP", "hdf5-filter-plugin-zfp-serial"},
    {32015, "Zstandard"},
    {32026, "Blosc2"},
};

static bool decodes_bitshuffle;   /* with our decoder, which knows only LZ4 */
static bool has_other_bitshuffle; /* a dataset has bitshuffle with another codec */

/* Of the datasets that were checked. libhdf5 reads a whole chunk from whatever a filter returns. */
static size_t smallest_chunk, largest_chunk;

/* Returns the new size of the chunk, or 0 for a failure, as libhdf5 expects. */
static size_t decode(size_t element, size_t size, size_t *capacity, void **chunk) {
    uint64_t total = 0;
    if (size >= sizeof total)
        memcpy(&total, *chunk, sizeof total);
    total = be64toh(total);
    struct payload payload = {.bytes = {*chunk, size}, .element = element};
    struct error cause = {"a compressed chunk is damaged"};
    bool fits = total >= smallest_chunk && total <= largest_chunk;
    void *plain = fits && lz4_blocks_check(&payload, total, &cause)
                      ? lz4_blocks_expand(&payload, total, &cause)
                      : NULL;
    void *padded = plain ? realloc(plain, largest_chunk) : NULL;
    if (!padded) {
        free(plain);
        hdf5_fail("%s", cause.text);
        return 0;
    }
    free(*chunk);
    *chunk = padded;
    return *capacity = total;
}

static size_t decode_bslz4(unsigned flags, size_t count, const unsigned values[], size_t size,
                           size_t *capacity, void **chunk) {
    bool valid = flags & H5Z_FLAG_REVERSE && count > CODEC_INDEX && values[ELEMENT_INDEX];
    return valid ? decode(values[ELEMENT_INDEX], size, capacity, chunk) : 0;
}

static size_t decode_lz4(unsigned flags, size_t count, const unsigned values[], size_t size,
                         size_t *capacity, void **chunk) {
    (void)count, (void)values;
    return flags & H5Z_FLAG_REVERSE ? decode(0, size, capacity, chunk) : 0;
}

/* Looking for a plugin fails if a folder of plugins does not exist. */
static bool is_available(H5Z_filter_t id) {
    htri_t found = 0;
    H5E_BEGIN_TRY {
        found = H5Zfilter_avail(id);
    }
    H5E_END_TRY;
    return found > 0;
}

static bool register_unless_available(H5Z_filter_t id, const char *name, H5Z_func_t decoder) {
    H5Z_class2_t filter = {H5Z_CLASS_T_VERS, id, .decoder_present = true, name, .filter = decoder};
    return !is_available(id) && H5Zregister(&filter) >= 0;
}

void filters_register(void) {
    smallest_chunk = SIZE_MAX;
    largest_chunk = 0;
    has_other_bitshuffle = false;
    decodes_bitshuffle |= register_unless_available(FILTER_BITSHUFFLE, "bitshuffle", decode_bslz4);
    register_unless_available(FILTER_LZ4, "lz4", decode_lz4);
}

static void report_missing(H5Z_filter_t id, const char *stored_name) {
    struct known_filter filter = {id, *stored_name ? stored_name : "without a name"};
    for (size_t i = 0; i < COUNT(known_filters); i++)
        filter = known_filters[i].id == id ? known_filters[i] : filter;
    hdf5_fail("it needs the HDF5 filter %s (%d), which is not installed; %s%s", filter.name, id,
              filter.package ? "install the Debian package " : IN_HDF5PLUGIN,
              filter.package ? filter.package : "");
}

static void note_chunk_size(hid_t creation_properties, size_t bytes) {
    hsize_t sides[H5S_MAX_RANK];
    for (int axis = H5Pget_chunk(creation_properties, H5S_MAX_RANK, sides); axis-- > 0;)
        bytes *= sides[axis];
    smallest_chunk = MIN(smallest_chunk, bytes);
    largest_chunk = MAX(largest_chunk, bytes);
}

const char *filters_advice(void) {
    return has_other_bitshuffle
               ? "the installed bitshuffle filter may lack Zstandard; " IN_HDF5PLUGIN
               : DAMAGED;
}

void filters_check(hid_t creation_properties, size_t sample_bytes) {
    if (H5Pget_nfilters(creation_properties) > 0)
        note_chunk_size(creation_properties, sample_bytes);
    for (int i = 0; i < H5Pget_nfilters(creation_properties); i++) {
        char name[48] = "";
        unsigned values[VALUES_MAX] = {0};
        H5Z_filter_t id = H5Z_FILTER_ERROR;
        H5E_BEGIN_TRY {
            id = H5Pget_filter2(creation_properties, i, NULL, &(size_t){VALUES_MAX}, values,
                                sizeof name, name, NULL);
        }
        H5E_END_TRY;
        has_other_bitshuffle |=
            id == FILTER_BITSHUFFLE && values[CODEC_INDEX] > BITSHUFFLE_WITH_LZ4;
        if (id == FILTER_BITSHUFFLE && decodes_bitshuffle &&
            values[CODEC_INDEX] != BITSHUFFLE_WITH_LZ4)
            report_missing(id, "bitshuffle without LZ4");
        else if (!is_available(id))
            report_missing(id, name);
    }
}
