// SPDX-License-Identifier: Apache-2.0
/* The main() of every Check program. CK_RUN_CASE, CK_FORK and CK_VERBOSITY work as usual. */
#include <stdbool.h>
#include <stdlib.h>

#include "support/suite.h"

int main(void)
{
	SRunner *runner;
	bool passed;

	/* Check's own 4 s is too little for sanitizers on a busy machine. */
	setenv("CK_DEFAULT_TIMEOUT", "120", 0);
	runner = srunner_create(test_suite());
	srunner_run_all(runner, CK_ENV);
	passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
	srunner_free(runner);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
