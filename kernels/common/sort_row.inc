/* A stable sort by column, which qsort is not, for a `row_entry` that the including file defines.
 * `spare` has room for half of the entries. */
static void sort_row(row_entry *entries, int64_t count, row_entry *spare) {
    enum { SHORT_RUN = 32 };
    if (count <= SHORT_RUN) {
        for (int64_t i = 1; i < count; i++) {
            const row_entry moving = entries[i];
            int64_t place = i;
            for (; place > 0 && entries[place - 1].column > moving.column; place--) entries[place] = entries[place - 1];
            entries[place] = moving;
        }
        return;
    }
    const int64_t half = count / 2;
    sort_row(entries, half, spare);
    sort_row(entries + half, count - half, spare);
    memcpy(spare, entries, half * sizeof *spare);
    for (int64_t left = 0, right = half, place = 0; left < half; place++)
        entries[place] = right < count && entries[right].column < spare[left].column ? entries[right++] : spare[left++];
}
