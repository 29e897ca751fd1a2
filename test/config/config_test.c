// SPDX-License-Identifier: Apache-2.0
/* What the configuration reader makes of good files, untidy ones and wrong ones. */
#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/must.h"
#include "config/config.h"
#include "config/keys.h"
#include "support/suite.h"

#define CLUSTER "[cluster]\nname = c\n"
/* What follows is on line 4. */
#define ENDPOINTS CLUSTER "[etcd]\nendpoints = "
/* What follows is on line 5. */
#define MINIMAL ENDPOINTS "localhost\n"
#define TEN "0123456789"

static struct arena *arena;
static struct config config;
static mode_t mode = 0644;

/* Returns the message after the file's name, or "" if the file is good. */
static const char *load_bytes(const char *bytes, size_t size)
{
	int fd = memfd_create("etlm.conf", 0), status;
	const char *path = arena_printf(arena, "/proc/self/fd/%d", fd);
	char error[512];

	ck_assert_int_eq(write(fd, bytes, size), (ssize_t)size);
	ck_assert_int_eq(fchmod(fd, mode), 0);
	status = config_load(&config, path, error, sizeof(error));
	close(fd);
	if (!status)
		return "";
	ck_assert_int_eq(status, -EINVAL);
	ck_assert_ptr_null(config.endpoints);
	ck_assert_ptr_eq(strstr(error, path), error);
	return arena_printf(arena, "%s", error + strlen(path));
}

static const char *load(const char *text)
{
	return load_bytes(text, strlen(text));
}

static const char *endpoints(void)
{
	const char *list = "";

	for (size_t i = 0; i < config.endpoint_count; i++)
		list = arena_printf(arena, "%s%s%s", list, i ? " " : "", config.endpoints[i]);
	return list;
}

START_TEST(sample_loads_and_leaves_the_defaults)
{
	char error[512], host[HOST_NAME_MAX + 1];

	ck_assert_msg(config_load(&config, SAMPLE_PATH, error, sizeof(error)) == 0, "%s", error);
	ck_assert_int_eq(gethostname(host, sizeof(host)), 0);
	*strchrnul(host, '.') = '\0';
	ck_assert_str_eq(config.cluster, "mycluster");
	ck_assert_str_eq(config.node, host);
	ck_assert_uint_eq(config.endpoint_count, 1);
	ck_assert_uint_eq(config.timeout_ms, 2000);
	ck_assert_uint_eq(config.workers, sysconf(_SC_NPROCESSORS_ONLN) > 1 ? 2 : 1);
	ck_assert(!config.lean);
	ck_assert_str_eq(config.socket, "/run/etlm/etlmd.sock");
	ck_assert(!config.debug);
	ck_assert_uint_eq(config.quota_mib, 2048);
	ck_assert_uint_eq(config.fence.method_count, 1);
	ck_assert(config_fences_by(&config, FENCE_BY_RESERVATION));
	ck_assert_str_eq(config.fence.agent.plug, host);
	ck_assert_ptr_null(config.fence.ec2.metadata_url);
	ck_assert(!config.aws.enabled);
	ck_assert_str_eq(config.metrics.text, "127.0.0.1:9479");
}
END_TEST

START_TEST(fence_settings_are_read)
{
	const struct fence_config *fence = &config.fence;

	ck_assert_str_eq(
		load(MINIMAL
		     "quota_mib = 64\n[fence]\nmethods = EC2, agent watchdog\n"
		     "[agent]\nprogram = /a\nplug = vm/1\noption.ip = b\n"
		     "Option.IPport = 'x= y'\nretries = 0\n"
		     "[ec2]\nregion = eu-west-1\nendpoint = http://localhost:1\n"
		     "timeout = 0.7s\n[watchdog]\ndevice = /w\ntimeout = 0.5 min\noutage = 45s\n"
		     "[reservation]\ndrain = 900ms\n"),
		"");
	ck_assert_uint_eq(config.quota_mib, 64);
	ck_assert_uint_eq(fence->method_count, 3);
	ck_assert_int_eq(fence->methods[0], FENCE_BY_EC2);
	ck_assert_int_eq(fence->methods[1], FENCE_BY_AGENT);
	ck_assert(!config_fences_by(&config, FENCE_BY_RESERVATION));
	ck_assert_str_eq(fence->agent.program, "/a");
	ck_assert_str_eq(fence->agent.plug, "vm/1");
	ck_assert_uint_eq(fence->agent.option_count, 2);
	ck_assert_str_eq(fence->agent.options[1], "ipport=x= y");
	ck_assert_uint_eq(fence->limits[FENCE_BY_AGENT].retries, 0);
	ck_assert_uint_eq(fence->limits[FENCE_BY_EC2].timeout_ms, 700);
	ck_assert_str_eq(fence->ec2.region, "eu-west-1");
	ck_assert_str_eq(fence->ec2.endpoint, "http://localhost:1");
	ck_assert_str_eq(fence->watchdog.device, "/w");
	ck_assert_uint_eq(fence->watchdog.timeout_s, 30);
	ck_assert_uint_eq(fence->watchdog.outage_s, 45);
	ck_assert_uint_eq(fence->drain_ms, 900);
}
END_TEST

START_TEST(tls_needs_no_consent_to_plain_text)
{
	ck_assert_str_eq(load(ENDPOINTS "HTTPS://a b\nca = /a\ncert = /c\nkey = /k\nuser = u\n"
					"password_file = /p\nprefix = /x\ndiscover = yes\n"),
			 "");
	ck_assert_str_eq(endpoints(), "a:2379 b:2379");
	ck_assert_str_eq(arena_printf(arena, "%s %s %s %s %s %s", config.access.ca,
				      config.access.cert, config.access.key, config.access.user,
				      config.access.password_file, config.access.prefix),
			 "/a /c /k u /p /x");
	ck_assert(config.access.discover);
}
END_TEST

START_TEST(agent_option_is_never_quoted)
{
	ck_assert_str_eq(load(MINIMAL "[agent]\noption.password = a\noption.password = secret\n"),
			 ":7: [agent] option.NAME: password is already set");
}
END_TEST

START_TEST(quotes_keep_a_comment_mark_in_a_password)
{
	ck_assert_str_eq(load(MINIMAL "[agent]\noption.password = \"a #b ;c\" # it's \"safe\"\n"),
			 "");
	ck_assert_str_eq(config.fence.agent.options[0], "password=a #b ;c");
}
END_TEST

static const struct {
	const char *option;
	mode_t mode;
	bool exposed;
} secrets[] = {
	{ "password", 0644, true }, { "secret_key", 0604, true },	{ "passwd", 0640, false },
	{ "ip", 0644, false },	    { "password_script", 0644, false },
};

START_TEST(secret_that_every_user_can_read_is_named)
{
	mode = secrets[_i].mode;
	ck_assert_str_eq(
		load(arena_printf(arena, MINIMAL "[agent]\noption.%s = x\n", secrets[_i].option)),
		"");
	ck_assert_pstr_eq(config.exposed_option, secrets[_i].exposed ? secrets[_i].option : NULL);
}
END_TEST

static const struct {
	const char *value, *host;
	unsigned port;
} listeners[] = {
	{ "0.0.0.0", "0.0.0.0", 9479 },
	{ "http://LocalHost:1/", "127.0.0.1", 1 },
	{ "[fd00::1]:65535", "fd00::1", 65535 },
	{ "[::]", "::", 9479 },
};

START_TEST(metrics_address_is_read)
{
	const struct listen_address *address = &config.metrics;
	char host[INET6_ADDRSTRLEN];
	bool v6;

	ck_assert_str_eq(
		load(arena_printf(arena, MINIMAL "[metrics]\nlisten = %s\n", listeners[_i].value)),
		"");
	v6 = address->any.sa_family == AF_INET6;
	inet_ntop(address->any.sa_family,
		  v6 ? (const void *)&address->v6.sin6_addr : &address->v4.sin_addr, host,
		  sizeof(host));
	ck_assert_str_eq(host, listeners[_i].host);
	ck_assert_uint_eq(ntohs(v6 ? address->v6.sin6_port : address->v4.sin_port),
			  listeners[_i].port);
}
END_TEST

START_TEST(metrics_can_be_turned_off)
{
	ck_assert_str_eq(load(MINIMAL "[metrics]\nlisten = Off\n"), "");
	ck_assert_ptr_null(config.metrics.text);
}
END_TEST

static const char *read_file(const char *path)
{
	const size_t room = 32768;
	char *text = arena_alloc(arena, room);
	FILE *file = fopen(path, "re");

	ck_assert_ptr_nonnull(file);
	ck_assert_uint_lt(fread(text, 1, room, file), room);
	fclose(file);
	return text;
}

START_TEST(sample_and_manual_have_every_key)
{
	const char *sample = read_file(SAMPLE_PATH), *manual = read_file(MANUAL_PATH);

	for (const struct key *key = keys; key < keys + KEYS; key++) {
		const char *section = strstr(sample, arena_printf(arena, "\n[%s]\n", key->section));
		const char *end = section ? strstr(section + 1, "\n[") : NULL;
		const char *line;

		ck_assert_msg(section, "the sample lacks [%s]", key->section);
		line = strstr(section, arena_printf(arena, "%s%s =", key->required ? "\n" : "\n#",
						    key->name));
		ck_assert_msg(line && (!end || line < end), "the sample lacks [%s] %s",
			      key->section, key->name);
		ck_assert_msg(strstr(manual, arena_printf(arena, "| `%s` | `%s` |", key->section,
							  key->name)),
			      "the manual lacks [%s] %s", key->section, key->name);
	}
}
END_TEST

static const char *const spellings[] = {
	"[cluster]\nname = My-c_1\n[node]\nname = n.1\n[etcd]\nendpoints = a:1,b\nplaintext = yes\n"
	"timeout = 500ms\n[daemon]\nworkers = 8\nsocket = /a b#c\ndebug = yes\n",

	"\xef\xbb\xbf[Cluster]\r\nNAME=My-c_1\r\n\r\n[NODE]\r\nName=n.1\r\n[etcd]\r\n"
	"Endpoints=a:1 b\r\nplaintext=YES\r\nTimeOut=0.5S\r\n[daemon]\r\nworkers=8\r\n"
	"socket=/a b#c\r\ndebug=True",

	"\n  ; first\n [ daemon ] # here\n\tworkers\t=\t8 \n    socket = '/a b#c' ; why\n"
	"    debug: on\n[etcd]\n  plaintext = \"1\"\n  endpoints = \"a:1\", 'b', # last\n"
	"[cluster]\nname = \" My-c_1 \"\n[node]\nname = n.1\n[etcd]\ntimeout = 0500 ms\n",
};

START_TEST(untidy_file_reads_like_a_clean_one)
{
	ck_assert_str_eq(load(spellings[_i]), "");
	ck_assert_str_eq(config.cluster, "My-c_1");
	ck_assert_str_eq(config.node, "n.1");
	ck_assert_str_eq(endpoints(), "a:1 b:2379");
	ck_assert_uint_eq(config.timeout_ms, 500);
	ck_assert_uint_eq(config.workers, 8);
	ck_assert_str_eq(config.socket, "/a b#c");
	ck_assert(config.debug);
}
END_TEST

START_TEST(loopback_endpoints_need_no_consent)
{
	ck_assert_str_eq(
		load(ENDPOINTS "\"HTTP://LocalHost/, 127.1.2.3:1 [0:0::01]\thttp://[::1]:65535\""),
		"");
	ck_assert_str_eq(endpoints(), "LocalHost:2379 127.1.2.3:1 [::1]:2379 [::1]:65535");
}
END_TEST

START_TEST(long_list_works_up_to_the_line_limit)
{
	const char *line = "endpoints =";

	for (unsigned port = 1; port <= 200; port++)
		line = arena_printf(arena, "%s localhost:%u", line, port);
	ck_assert_str_eq(load(arena_printf(arena, CLUSTER "[etcd]\n%-8193s\n", line)),
			 ":4: longer than 8192 bytes");
	ck_assert_str_eq(load(arena_printf(arena, CLUSTER "[etcd]\n%8192s\n", line)), "");
	ck_assert_uint_eq(config.endpoint_count, 200);
	ck_assert_str_eq(config.endpoints[199], "localhost:200");
}
END_TEST

static const struct {
	const char *text, *message_start;
} mistakes[] = {
	{ "", ": [cluster] name: required, but not set" },
	{ CLUSTER "\n[etcd]\n", ":4: [etcd] endpoints: required, but not set" },
	{ "name = c\n", ":1: name: comes before any [section]" },
	{ "[cluster]\nname =\n", ":2: [cluster] name: has no value" },
	{ "[cluster]\nname = a:b\n", ":2: [cluster] name: \"a:b\" is not 1 to 32 letters" },
	{ "[cluster]\nname = " TEN TEN TEN "abc\n", ":2: [cluster] name: \"0123" },
	{ "[cluster]\nname = \"c\n", ":2: [cluster] name: \"\"c\" is not" },
	{ "[cluster]\nname c\nx = 1\n", ":2: expected \"[section]\" or \"key = value\"" },
	{ "[cluster]\nname =\xc2\xa0x\n", ":2: [cluster] name: replace the no-break space" },
	{ "[cluster\n", ":1: expected" },
	{ "# a\r[cluster]\rname = c\r", ":1: lines must end in LF or CRLF" },
	{ MINIMAL "[Cluster]\nName = c\n", ":6: [cluster] name: already set on line 2" },
	{ MINIMAL "[deamon]\n", ":5: [deamon]: unknown section; did you mean [daemon]?" },
	{ MINIMAL "[daemon] workers = 4\n", ":5: [daemon]: a heading needs a line of its own" },
	{ MINIMAL "timeuot = 1s\n", ":5: [etcd] timeuot: unknown key; did you mean \"timeout\"?" },
	{ MINIMAL "password = a\n", ":5: [etcd] password: unknown key; did you mean \"password_f" },
	{ MINIMAL "workers = 1\n", ":5: [etcd] workers: unknown key; it belongs in [daemon]" },
	{ MINIMAL "colour = 1\n", ":5: [etcd] colour: unknown key; this section has endpoints, " },
	{ MINIMAL "[colours]\n",
	  ":5: [colours]: unknown section; there are cluster, node, etcd, " },
	{ MINIMAL "timeout = 2000\n",
	  ":5: [etcd] timeout: \"2000\" is not a time from 100ms to 1min, with its unit" },
	{ MINIMAL "timeout = 2ms\n", ":5: [etcd] timeout: \"2ms\" is not a time" },
	{ MINIMAL "timeout = 2h\n", ":5: [etcd] timeout: \"2h\" is not a time" },
	{ MINIMAL "timeout = 1e3ms\n", ":5: [etcd] timeout: \"1e3ms\" is not a time" },
	{ MINIMAL "timeout = 1,5s\n", ":5: [etcd] timeout: \"1,5s\" is not a time" },
	{ MINIMAL "[watchdog]\noutage = 7.5s\n", ":6: [watchdog] outage: \"7.5s\" is not a whole" },
	{ MINIMAL "cert = /c\nkey = /k\n", ":3: [etcd] ca: required, since cert is set" },
	{ MINIMAL "ca = /a\ncert = /c\n", ":3: [etcd] key: required, since cert is set" },
	{ MINIMAL "user = u\n", ":3: [etcd] password_file: required, since user is set" },
	{ MINIMAL "prefix = a b\n", ":5: [etcd] prefix: \"a b\" is not 1 to 32 printable" },
	{ MINIMAL "prefix = " TEN TEN TEN "abc\n", ":5: [etcd] prefix: \"0123" },
	{ MINIMAL "discover = yes\n", ":5: [etcd] discover: may lead beyond loopback" },
	{ ENDPOINTS "http://a\nca = /a\n", ":4: [etcd] endpoints: http:// is plain text" },
	{ MINIMAL "plaintext = maybe\n", ":5: [etcd] plaintext: \"maybe\" is not yes or no" },
	{ MINIMAL "[node]\nname = a/b\n", ":6: [node] name: \"a/b\" is not 1 to 63 letters" },
	{ MINIMAL "[daemon]\nworkers = 0\n", ":6: [daemon] workers: \"0\" is not" },
	{ MINIMAL "[daemon]\nworkers = 9\n", ":6: [daemon] workers: \"9\" is not" },
	{ MINIMAL "[daemon]\nworkers = 4294967297\n",
	  ":6: [daemon] workers: \"4294967297\" is not" },
	{ MINIMAL "[daemon]\nsocket = s\n", ":6: [daemon] socket: \"s\" is not a file's absolute" },
	{ MINIMAL "[daemon]\nsocket = /run/\n", ":6: [daemon] socket: \"/run/\" is not" },
	{ MINIMAL "[daemon]\nsocket = /" TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN "1234567\n",
	  ":6: [daemon] socket: \"/0123" },
	{ MINIMAL "quota_mib = 0\n", ":5: [etcd] quota_mib: \"0\" is not" },
	{ MINIMAL "[fence]\nmethods = none\n", ":6: [fence] methods: \"none\" is not reservation" },
	{ MINIMAL "[fence]\nmethods = ,\n", ":6: [fence] methods: lists no method" },
	{ MINIMAL "[fence]\nmethods = ec2 ec2\n", ":6: [fence] methods: \"ec2\" is listed twice" },
	{ MINIMAL "[fence]\nmethods = agent\n", ": [agent] program: required, since" },
	{ MINIMAL "[agent]\nprogram = a\n", ":6: [agent] program: \"a\" is not a file's absolute" },
	{ MINIMAL "[agent]\nplug = a b\n", ":6: [agent] plug: \"a b\" is not" },
	{ MINIMAL "[agent]\noption.action = on\n", ":6: [agent] option.NAME: action is for etlm" },
	{ MINIMAL "[agent]\noption. = a\n", ":6: [agent] option.NAME: NAME must be" },
	{ MINIMAL "[ec2]\nendpoint = a\n", ":6: [ec2] endpoint: \"a\" is not an http" },
	{ MINIMAL "[ec2]\nregion = a/b\n", ":6: [ec2] region: \"a/b\" is not" },
	{ MINIMAL "[aws]\nhook = a b\n", ":6: [aws] hook: \"a b\" is not" },
	{ MINIMAL "[metrics]\nlisten = node1:9479\n",
	  ":6: [metrics] listen: \"node1:9479\" is a name" },
	{ MINIMAL "[metrics]\nlisten = 9479\n",
	  ":6: [metrics] listen: \"9479\" has no valid IPv4" },
	{ MINIMAL "[metrics]\nlisten = https://[::]\n",
	  ":6: [metrics] listen: \"https://[::]\" asks for" },
	{ MINIMAL "  [::1]:2379\n", ":5: [::1]: unknown section" },
	{ MINIMAL "  b:2379\n", ":5: [etcd] b: unknown key" },
	{ ENDPOINTS ",\n", ":4: [etcd] endpoints: lists no endpoint" },
	{ ENDPOINTS "https://a\n", ":3: [etcd] ca: required, since an endpoint starts with https" },
	{ ENDPOINTS "unix://a\n", ":4: [etcd] endpoints: \"unix://a\" is not host:port" },
	{ ENDPOINTS "a:0\n", ":4: [etcd] endpoints: \"a:0\" has no port" },
	{ ENDPOINTS "a:65536\n", ":4: [etcd] endpoints: \"a:65536\" has no port" },
	{ ENDPOINTS ":1\n", ":4: [etcd] endpoints: \":1\" does not start with a host" },
	{ ENDPOINTS "a;b\n", ":4: [etcd] endpoints: \"a;b\" does not start with a host" },
	{ ENDPOINTS "::1\n", ":4: [etcd] endpoints: \"::1\" has too many colons" },
	{ ENDPOINTS "[\n", ":4: [etcd] endpoints: \"[\" has no valid IPv6" },
	{ ENDPOINTS "[a]:1\n", ":4: [etcd] endpoints: \"[a]:1\" has no valid IPv6" },
	{ ENDPOINTS "localhost 2379\n", ":4: [etcd] endpoints: \"2379\" has no valid IPv4" },
	{ ENDPOINTS "a A:2379\n", ":4: [etcd] endpoints: \"A:2379\" is listed twice" },
	{ ENDPOINTS "localhost 127.example\n",
	  ":4: [etcd] endpoints: traffic to 127.example:2379" },
	{ ENDPOINTS "192.0.2.1\n", ":4: [etcd] endpoints: traffic to 192.0.2.1:2379" },
	{ ENDPOINTS "[::2]\nplaintext = no\n", ":5: [etcd] plaintext: traffic to [::2]:2379" },
};

START_TEST(mistake_is_named_with_its_line_and_key)
{
	const char *message = load(mistakes[_i].text);

	ck_assert_msg(strstr(message, mistakes[_i].message_start) == message, "got: %s", message);
}
END_TEST

START_TEST(utf16_is_named)
{
	static const char utf16[] = "\xff\xfe[\0c\0]\0\n\0";

	ck_assert_str_eq(load_bytes(utf16, sizeof(utf16) - 1),
			 ":1: holds NUL bytes; save the file as UTF-8");
}
END_TEST

START_TEST(unreadable_file_gives_its_error)
{
	char error[128];

	ck_assert_int_eq(config_load(&config, "/nonexistent", error, sizeof(error)), -ENOENT);
	ck_assert_str_eq(error, "/nonexistent: No such file or directory");
	ck_assert_int_eq(config_load(&config, "/", error, sizeof(error)), -EISDIR);
	ck_assert_str_eq(error, "/: Is a directory");
}
END_TEST

static void setup(void)
{
	arena = arena_new();
}

static void teardown(void)
{
	config_fini(&config);
	arena_free(arena);
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("configuration");
	TCase *tcase = tcase_create("config");

	tcase_add_checked_fixture(tcase, setup, teardown);
	tcase_add_test(tcase, sample_loads_and_leaves_the_defaults);
	tcase_add_loop_test(tcase, untidy_file_reads_like_a_clean_one, 0, ARRAY_SIZE(spellings));
	tcase_add_test(tcase, loopback_endpoints_need_no_consent);
	tcase_add_test(tcase, long_list_works_up_to_the_line_limit);
	tcase_add_loop_test(tcase, mistake_is_named_with_its_line_and_key, 0, ARRAY_SIZE(mistakes));
	tcase_add_test(tcase, fence_settings_are_read);
	tcase_add_test(tcase, agent_option_is_never_quoted);
	tcase_add_test(tcase, tls_needs_no_consent_to_plain_text);
	tcase_add_test(tcase, quotes_keep_a_comment_mark_in_a_password);
	tcase_add_loop_test(tcase, secret_that_every_user_can_read_is_named, 0,
			    ARRAY_SIZE(secrets));
	tcase_add_loop_test(tcase, metrics_address_is_read, 0, ARRAY_SIZE(listeners));
	tcase_add_test(tcase, metrics_can_be_turned_off);
	tcase_add_test(tcase, sample_and_manual_have_every_key);
	tcase_add_test(tcase, utf16_is_named);
	tcase_add_test(tcase, unreadable_file_gives_its_error);
	suite_add_tcase(suite, tcase);
	return suite;
}
