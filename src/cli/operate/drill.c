// SPDX-License-Identifier: Apache-2.0
/* etlm fence test: has this node's daemon try each way to fence a peer, without fencing it. */
#include <stdlib.h>

#include "cli/fields.h"
#include "cli/operate/vigil.h"
#include "daemon/control.h"
#include "tool/inquiry.h"
#include "tool/print.h"

static void write_passed(FILE *cell, const json_t *passed)
{
	fputs(json_is_true(passed) ? "passed" : "FAILED", cell);
}

static void print_result(const json_t *result)
{
	print_line("Drill against node %s: %s", field_text(result, "node"),
		   json_is_true(json_object_get(result, "passed")) ? "passed" : "FAILED");
	print_table(json_object_get(result, "results"),
		    COLUMNS({ "VOLUME", "volume", NULL }, { "METHOD", "method", NULL },
			    { "RESULT", "passed", write_passed }, { "DETAIL", "detail", NULL }));
}

static int conclude(const struct invocation *invocation, const json_t *drill)
{
	json_t *results = json_object_get(drill, "results"), *result;
	bool passed = json_array_size(results);
	size_t i;

	json_array_foreach(results, i, result)
		passed &= json_is_true(json_object_get(result, "passed"));
	invocation_print(invocation,
			 json_pack("{ss sb sO?}", "node", field_text(drill, "node"), "passed",
				   passed, "results", results),
			 print_result);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int follow(const struct invocation *invocation, struct vigil *vigil)
{
	const char *socket = invocation->config.socket, *node = invocation->operand, *why_not;
	json_t *drill = inquiry_ask(
		socket, arena_printf(invocation->arena, CONTROL_DRILL_REQUEST " %s\n", node),
		VIGIL_PATIENCE_MS, &why_not);
	json_int_t serial = field_number(drill, "serial");
	int exit_code;

	while (json_is_true(json_object_get(drill, "running")) &&
	       field_number(drill, "serial") == serial &&
	       vigil_wait(vigil, "etlmd is trying the ways to fence node %s, and has finished %zu",
			  node, json_array_size(json_object_get(drill, "results")))) {
		json_decref(drill);
		drill = inquiry_ask(socket, CONTROL_DRILL_REQUEST "\n", VIGIL_PATIENCE_MS,
				    &why_not);
	}

	if (!drill)
		exit_code = invocation_fail(invocation, "etlmd does not answer on %s: %s", socket,
					    why_not);
	else if (*field_text(drill, "error"))
		exit_code = invocation_fail(invocation, "%s", field_text(drill, "error"));
	else if (field_number(drill, "serial") != serial)
		exit_code =
			invocation_fail(invocation, "etlmd has restarted, or begun another drill");
	else if (json_is_true(json_object_get(drill, "running")))
		exit_code = invocation_fail(invocation, "not finished in time: %s", vigil->reason);
	else
		exit_code = conclude(invocation, drill);
	json_decref(drill);
	return exit_code;
}

static int drill_run(struct invocation *invocation)
{
	struct vigil vigil;
	int exit_code;

	invocation_node(invocation);
	vigil_init(&vigil, invocation);
	invocation_config(invocation);
	exit_code = follow(invocation, &vigil);
	vigil_fini(&vigil);
	return exit_code;
}

const struct command fence_test_command = {
	.name = "fence test",
	.operand = "NODE",
	.summary = "check, and harm nothing, that this node could fence NODE",
	.options = OPTIONS(VIGIL_TIMEOUT_OPTION),
	.details =
		"Has this node's etlmd try each of its [fence] methods against NODE, on each "
		"volume\n"
		"that both have mounted. It reads the disks' keys, runs the fence agent with\n"
		"action=status, and asks EC2 for a dry run. Run it on each node, for each peer.\n"
		"\nExamples:\n  etlm fence test n3\n"
		"\nExit codes:\n  0  every method passed\n"
		"  1  one failed, or the drill could not be run\n",
	.run = drill_run,
};
