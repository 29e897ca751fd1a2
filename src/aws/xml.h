/* SPDX-License-Identifier: Apache-2.0 */
/* An XML document as a tree, through Expat. */
#ifndef ETLM_AWS_XML_H
#define ETLM_AWS_XML_H

#include "base/arena.h"

struct xml {
	const char *name;
	const char *text; /* what follows its last child; cut short past 1023 bytes */
	struct xml *parent, *children, *next; /* in no particular order */
};

/* Returns a nameless parent of the root element, or NULL unless @text is well formed. */
const struct xml *xml_parse(struct arena *arena, const char *text);

/* Follows a @path such as "a/b" down from @node, which may be NULL. Returns NULL if it ends. */
const struct xml *xml_find(const struct xml *node, const char *path);
/* As xml_find(), but gives the text, or "". */
const char *xml_text(const struct xml *node, const char *path);

#endif
