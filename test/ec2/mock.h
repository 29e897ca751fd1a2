/* SPDX-License-Identifier: Apache-2.0 */
/* Runs mock_aws.py, which explains the scripts. */
#ifndef ETLM_TEST_EC2_MOCK_H
#define ETLM_TEST_EC2_MOCK_H

/*
 * Returns its URL, and takes any AWS credentials out of the environment. With a @log_path, the
 * calls are appended there.
 */
const char *mock_start(const char *script, const char *log_path);
void mock_await_call(void);
/* Those not yet awaited. Ends the mock. */
const char *mock_calls(void);
/* Does nothing if none was started. */
void mock_stop(void);

#endif
