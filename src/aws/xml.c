// SPDX-License-Identifier: Apache-2.0
#include "aws/xml.h"

#include <expat.h>
#include <string.h>

#include "base/must.h"

struct builder {
	struct arena *arena;
	struct xml *open;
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
}

static void element_end(void *arg, const char *name)
{
	struct builder *builder = arg;

	(void)name;
	builder->open = builder->open->parent;
}

static void element_add_text(void *arg, const char *text, int size)
{
	struct xml *node = ((struct builder *)arg)->open;
	size_t used = strlen(node->text), room = sizeof(node->text) - 1 - used;

	memcpy(node->text + used, text, (size_t)size < room ? (size_t)size : room);
}

const struct xml *xml_parse(struct arena *arena, const char *text)
{
	struct builder builder = { arena, arena_alloc(arena, sizeof(struct xml)) };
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
