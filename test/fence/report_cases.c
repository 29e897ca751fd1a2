// SPDX-License-Identifier: Apache-2.0
/* What the SCSI and NVMe parsers make of replies. */
#include <errno.h>

#include "fence/disk_report.h"
#include "fence/rig.h"

static struct disk_report report;

START_TEST(scsi_keys_are_big_endian_and_must_be_whole)
{
	uint8_t reply[24] = { 0, 0, 0, 9, 0, 0, 0, 16, 1, 2, 3, 4, 5, 6, 7, 8, [23] = 0xff };

	ck_assert_int_eq(scsi_parse_keys(reply, sizeof(reply), &report), 0);
	ck_assert_uint_eq(report.key_count, 2);
	ck_assert_uint_eq(report.keys[0], 0x0102030405060708);
	ck_assert_uint_eq(report.keys[1], 0xff);
	for (size_t size = 0; size < sizeof(reply); size++)
		ck_assert_int_eq(scsi_parse_keys(reply, size, &report), -EPROTO);
	reply[7] = 12;
	ck_assert_int_eq(scsi_parse_keys(reply, sizeof(reply), &report), -EPROTO);
}
END_TEST

START_TEST(only_scsi_type_7_is_ours)
{
	uint8_t reply[24] = { [7] = 16, [21] = 7 };

	ck_assert_int_eq(scsi_parse_reservation(reply, sizeof(reply), &report), 0);
	ck_assert_int_eq(report.reservation, RESERVED_FOR_REGISTRANTS);
	ck_assert_int_eq(scsi_parse_reservation(reply, sizeof(reply) - 1, &report), -EPROTO);
	reply[21] = 5;
	ck_assert_int_eq(scsi_parse_reservation(reply, sizeof(reply), &report), 0);
	ck_assert_int_eq(report.reservation, RESERVED_OTHERWISE);
	reply[7] = 0;
	ck_assert_int_eq(scsi_parse_reservation(reply, 8, &report), 0);
	ck_assert_int_eq(report.reservation, RESERVED_FOR_NOBODY);
}
END_TEST

START_TEST(nvme_report_is_read_in_both_layouts)
{
	const uint8_t plain[72] = { [4] = 5, 2, [40] = 8, 7, 6, 5, 4, 3, 2, 1, [64] = 0xff };
	const uint8_t extended[192] = { [4] = 3, 2, [72] = 0x11, [136] = 0x22 };

	ck_assert_int_eq(nvme_parse_report(plain, sizeof(plain), false, &report), 0);
	ck_assert_int_eq(report.reservation, RESERVED_FOR_REGISTRANTS);
	ck_assert_uint_eq(report.key_count, 2);
	ck_assert_uint_eq(report.keys[0], 0x0102030405060708);
	ck_assert_uint_eq(report.keys[1], 0xff);
	ck_assert_int_eq(nvme_parse_report(extended, sizeof(extended), true, &report), 0);
	ck_assert_int_eq(report.reservation, RESERVED_OTHERWISE);
	ck_assert_uint_eq(report.keys[0], 0x11);
	ck_assert_uint_eq(report.keys[1], 0x22);
	for (size_t size = 0; size < sizeof(extended); size++)
		ck_assert_int_eq(nvme_parse_report(extended, size, true, &report), -EPROTO);
}
END_TEST

START_TEST(sense_key_is_found_in_both_formats)
{
	ck_assert_uint_eq(scsi_sense_key((const uint8_t[]){ 0xf0, 0, 0x26 }), 6);
	ck_assert_uint_eq(scsi_sense_key((const uint8_t[]){ 0x72, 5, 0x20 }), 5);
}
END_TEST

TCase *report_cases(void)
{
	TCase *tcase = tcase_create("report");

	tcase_add_test(tcase, scsi_keys_are_big_endian_and_must_be_whole);
	tcase_add_test(tcase, only_scsi_type_7_is_ours);
	tcase_add_test(tcase, nvme_report_is_read_in_both_layouts);
	tcase_add_test(tcase, sense_key_is_found_in_both_formats);
	return tcase;
}
