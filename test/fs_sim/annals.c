// SPDX-License-Identifier: Apache-2.0
#include "fs_sim/annals.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/must.h"
#include "sim/trace.h"

#define CELL_WORDS (CELL_BYTES / sizeof(uint64_t))

void annals_fini(struct annals *annals)
{
	free(annals->list);
	*annals = (struct annals){ 0 };
}

static uint64_t word_of(size_t index, uint64_t cell)
{
	return (index + 1) << 32 | cell;
}

size_t annals_add(struct annals *annals, struct annal annal, void *bytes)
{
	uint64_t *words = bytes;

	for (size_t i = 0; words && i < annal.count * CELL_WORDS; i++)
		words[i] = word_of(annals->count, annal.first + i / CELL_WORDS);
	annal.ended = annal.confirmed = NOT_YET;
	*APPEND(annals->list, annals->count) = annal;
	return annals->count - 1;
}

static uint64_t cell_word(const void *bytes, size_t index)
{
	const uint64_t *words = (const uint64_t *)bytes + index * CELL_WORDS;

	REQUIRE(!memcmp(words, words + 1, CELL_BYTES - sizeof(*words)),
		"cell %zu of a read is torn", index);
	return words[0];
}

static bool covers(const struct annal *annal, uint64_t cell)
{
	return cell >= annal->first && cell - annal->first < annal->count;
}

static void check_cell(const struct annals *annals, uint64_t started, uint64_t cell, uint64_t word)
{
	const struct annal *const end = annals->list + annals->count, *newest = NULL;
	const size_t index = (word >> 32) - 1;
	uint64_t ended = 0; /* the last write that may have put this there */

	for (const struct annal *annal = annals->list; annal < end; annal++) {
		if (!covers(annal, cell))
			continue;
		if (annal->confirmed < started)
			newest = annal;
		if (annal->kind == ANNAL_ZEROS ? !word
					       : word == word_of(annal - annals->list, cell))
			ended = MAX(ended, annal->ended);
	}
	REQUIRE(!word || ended, "cell %" PRIu64 " holds %#" PRIx64 ", which nobody wrote there",
		cell, word);
	REQUIRE(!newest || newest->started < ended,
		"cell %" PRIu64 " is of write %zd, which write %td has replaced", cell,
		word ? (ssize_t)index : -1, newest - annals->list);
}

void annals_check_read(const struct annals *annals, uint64_t started, uint64_t first,
		       uint64_t count, const void *bytes, size_t size)
{
	REQUIRE(size % CELL_BYTES == 0, "a file ends inside a cell");
	for (uint64_t i = 0; i < count; i++)
		check_cell(annals, started, first + i,
			   i < size / CELL_BYTES ? cell_word(bytes, i) : 0);
}

void annals_check_log(const struct annals *annals, uint64_t started, const void *bytes, size_t size)
{
	bool *seen = must_calloc(annals->count + 1, sizeof(*seen));
	uint64_t latest_start = 0;

	REQUIRE(size % CELL_BYTES == 0, "a log ends inside a cell");
	for (size_t cell = 0; cell < size / CELL_BYTES;) {
		const size_t index = (cell_word(bytes, cell) >> 32) - 1;

		REQUIRE(index < annals->count && !seen[index],
			"cell %zu of a log starts no new append", cell);
		for (uint64_t i = 0; i < annals->list[index].count; i++, cell++)
			REQUIRE(cell < size / CELL_BYTES &&
					cell_word(bytes, cell) == word_of(index, i),
				"append %zu is not whole", index);
		REQUIRE(annals->list[index].ended > latest_start, "append %zu follows a later one",
			index);
		latest_start = MAX(latest_start, annals->list[index].started);
		seen[index] = true;
	}
	for (size_t i = 0; i < annals->count; i++)
		REQUIRE(seen[i] || annals->list[i].confirmed >= started, "append %zu is lost", i);
	free(seen);
}
