// SPDX-License-Identifier: Apache-2.0
#include "aws/xml.h"

#include <expat.h>
#include <string.h>
#include <sys/param.h>

#include "base/must.h"

struct builder {
	struct arena *arena;
	struct xml *open;
	char text[1024]; /* the longest name in AWS has 255 characters */
	size_t text_size;
};

static void element_start(void *arg, const char *name, const char **attributes)
{
	struct builder *builder = arg;
	struct xml *node = arena_alloc(builder->arena, sizeof(*node));

	(void)attributes;
	node->name = arena_copy(builder->arena, name, strlen(name));
	node->parent = builder->open;
	node->next = builder->open->children;
	builder->open->children = node;
	builder->open = node;
	builder->text_size = 0;
}

static void element_end(void *arg, const char *name)
{
	struct builder *builder = arg;

	(void)name;
	builder->open->text = arena_copy(builder->arena, builder->text, builder->text_size);
	builder->text_size = 0;
	builder->open = builder->open->parent;
}

static void element_add_text(void *arg, const char *text, int size)
{
	struct builder *builder = arg;
	size_t kept = MIN((size_t)size, sizeof(builder->text) - 1 - builder->text_size);

	memcpy(builder->text + builder->text_size, text, kept);
	builder->text_size += kept;
}

const struct xml *xml_parse(struct arena *arena, const char *text)
{
	struct builder builder = { .arena = arena, .open = arena_alloc(arena, sizeof(struct xml)) };
	XML_Parser parser = XML_ParserCreate(NULL);
	enum XML_Status status;

	ASSERT(parser);
	XML_SetUserData(parser, &builder);
	XML_SetElementHandler(parser, element_start, element_end);
	XML_SetCharacterDataHandler(parser, element_add_text);
	status = XML_Parse(parser, text, (int)strlen(text), XML_TRUE);
	XML_ParserFree(parser);
	return status == XML_STATUS_OK ? builder.open : NULL;
}

const struct xml *xml_find(const struct xml *node, const char *path)
{
	while (node && *path) {
		size_t size = strcspn(path, "/");

		node = node->children;
		while (node && (strncmp(node->name, path, size) != 0 || node->name[size]))
			node = node->next;
		path += size + (path[size] == '/');
	}
	return node;
}

const char *xml_text(const struct xml *node, const char *path)
{
	node = xml_find(node, path);
	return node ? node->text : "";
}
