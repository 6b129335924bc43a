"""LSF 10.1 `lsb.acct`, with short host lists and memory in MB per host."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.writers.fields import per_host
from pipeline.synthetic.fields import Fields
from pipeline.synthetic.text import fill, lookup, optional

_EXIT_INFO = {"COMPLETED": 0, "FAILED": 0, "TIMEOUT": 5, "REQUEUED": 11, "CANCELLED": 14, "OUT_OF_MEMORY": 16}

# Each line ends with the position of its last field.
_RECORD = (
    '"JOB_FINISH" "10.108" {finish} {number} 1501 33554450 {cores} {submit} 0 0 {start} "{user}" '  # 12
    '"{queue}" "{request}" "" "" "login1" "/scratch/{project}/{user}" "" "%J.out" "" '  # 21
    '"{submit}.{number}" 0 {hosts} {slots} {status} 100.0 "{name}" '  # 27
    '"#!/bin/sh;#BSUB -J ""{name}"";#BSUB -q {queue};module load solver/2024.2;solve -i {name}.in" '  # 28
    "{user_cpu}.000000 {system_cpu}.000000 {host_used_kib} 0 -1 0 0 {page_faults} 4 0 936 8 -1 0 0 0 "  # 44
    '1904 212 -1 "" "{project}" {wait_status} {cores} "" "" {task_or_zero} {used_kib} 0 "" "" "" '  # 59
    '"" 0 "" {exit_info} "" -1 "/{user}" "" "" "" -1 "" "" 1040 "" {start} "" "" '  # 77
    '4 1058 "1" 1110 "default" 1032 "0" 1033 "0" {host_usage} {time_limit_seconds} 0 {average_kib} '  # 82
    '"select[type == local] order[r15s:pg] {request} " "" -1 "" -1 0 "" 0 0 "" {run_seconds} '  # 93
    '"/scratch/{project}/{user}" 0 "" 0.000000 0.00 0.00 0.00 0.00 {hosts} {slots} '  # 102
    '{held_seconds} 0 0 0 0 1 "schedulingOverhead" "0.00"\n'  # 108
)


def records(fields: Fields) -> pa.Array:
    hosts, status = fields["hosts"], fields["exit_status"].to_numpy()
    items = pc.replace_substring_regex(fields["licenses"], r",?([^,]+)", r":\1.00")
    fields = fields | {"tokens": items.fill_null("")}
    reserved = pc.coalesce(
        fill("rusage[mem={host_mib}.00:ngpus_physical={host_gpus}.00{tokens}] ", fields),
        optional("rusage[mem={host_mib}.00{tokens}] ", fields),
    )
    span = pc.if_else(hosts > 1, fill("span[ptile={host_cores}]", fields), "span[hosts=1]")
    repeat = pc.if_else(fields["host_cores"] > 1, fill("{host_cores}*", fields), "")
    usage = per_host(
        "{host} {mib} 0 {cpu} 0 0",
        " ",
        fields,
        mib=fields["host_used_kib"] // 1024,
        cpu=fields["cpu"] // hosts,
    )
    own = {
        "request": pc.binary_join_element_wise(reserved, span, ""),
        "slots": per_host('"{repeat}{host}"', " ", fields, repeat=repeat),
        "status": np.where(status == 0, 64, 32),
        "wait_status": status << 8,
        "exit_info": lookup(fields["state"], _EXIT_INFO),
        "host_usage": pc.if_else(hosts > 1, fill("{hosts} {usage}", {"hosts": hosts, "usage": usage}), "0"),
        "average_kib": fields["used_kib"] * 3 // 4,
        "held_seconds": fields["eligible"] - fields["submit"],
    }
    return fill(_RECORD, fields | own)
