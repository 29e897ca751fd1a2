// SPDX-License-Identifier: Apache-2.0
#include "etcd/scan.h"

#include <string.h>

struct scan scan_key(const struct etcd_kv *kv, const char *prefix)
{
	struct scan scan = { kv->key, kv->key + kv->key_size, false };

	scan_expect(&scan, prefix);
	return scan;
}

struct scan scan_value(const struct etcd_kv *kv)
{
	return (struct scan){ kv->value, kv->value + kv->value_size, false };
}

bool scan_accept(struct scan *scan, const char *text)
{
	size_t size = strlen(text);

	if (scan->failed || strncmp(scan->next, text, size) != 0)
		return false;
	scan->next += size;
	return true;
}

void scan_expect(struct scan *scan, const char *text)
{
	scan->failed = !scan_accept(scan, text);
}

unsigned scan_choice(struct scan *scan, const char *const *words, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (words[i] && scan_accept(scan, words[i]))
			return i;
	scan->failed = true;
	return 0;
}

uint64_t scan_decimal(struct scan *scan, uint64_t max)
{
	const char *first = scan->next;
	uint64_t value = 0;

	for (; *scan->next >= '0' && *scan->next <= '9'; scan->next++)
		scan->failed |= __builtin_mul_overflow(value, 10, &value) ||
				__builtin_add_overflow(value, *scan->next - '0', &value);
	scan->failed |=
		scan->next == first || value > max || (*first == '0' && scan->next > first + 1);
	return scan->failed ? 0 : value;
}

uint64_t scan_number(struct scan *scan, const char *label, uint64_t max)
{
	scan_expect(scan, label);
	return scan_decimal(scan, max);
}

uint64_t scan_hex(struct scan *scan, unsigned digits)
{
	uint64_t value = 0;

	for (; digits && !scan->failed; digits--) {
		char digit = *scan->next;

		if (digit >= '0' && digit <= '9')
			value = value << 4 | (unsigned)(digit - '0');
		else if (digit >= 'a' && digit <= 'f')
			value = value << 4 | (unsigned)(digit - 'a' + 10);
		else
			scan->failed = true;
		scan->next += !scan->failed;
	}
	return scan->failed ? 0 : value;
}

static void scan_copy(struct scan *scan, size_t length, char *text, size_t size)
{
	scan->failed |= length >= size;
	if (scan->failed)
		length = 0;
	memcpy(text, scan->next, length);
	text[length] = '\0';
	scan->next += length;
}

void scan_name(struct scan *scan, char *name, size_t size)
{
	size_t length = strspn(scan->next, "abcdefghijklmnopqrstuvwxyz0123456789.-_"
					   "ABCDEFGHIJKLMNOPQRSTUVWXYZ");

	scan->failed |= !length;
	scan_copy(scan, length, name, size);
}

void scan_field(struct scan *scan, const char *label, char *text, size_t size)
{
	size_t length = 0;

	scan_expect(scan, label);
	while (scan->next[length] > ' ' && scan->next[length] <= '~')
		length++;
	scan_copy(scan, length, text, size);
}

bool scan_finished(const struct scan *scan)
{
	return !scan->failed && scan->next == scan->end;
}
