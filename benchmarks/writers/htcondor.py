"""HTCondor's job ads, with as many attributes as version 23 writes. A job on several hosts is a parallel one."""

import re
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.writers.logs import LogFormat
from pipeline.synthetic.fields import Fields
from pipeline.synthetic.text import fill

_ZEROS = """
    ActivationSetupDuration ActivationTeardownDuration BlockReadKbytes BlockReads BlockWriteKbytes BlockWrites
    BytesRecvd BytesSent CommittedSuspensionTime CumulativeSuspensionTime CurrentHosts ExitStatus JobNotification
    JobPrio JobSubmitMethod LastSuspensionTime NumCkpts NumCkpts_RAW NumRestarts NumSystemHolds ProcId Rank
    RecentBlockReadKbytes RecentBlockReads RecentBlockWriteKbytes RecentBlockWrites RecentStatsLifetimeStarter
    TotalSuspensions TransferInputSizeMB
"""
_NAMES_BY_VALUE = {
    "0": _ZEROS,
    "1": "JobRunCount NumJobCompletions NumJobMatches NumJobStarts NumShadowStarts TotalSubmitProcs",
    "2": "LastJobStatus",
    "4": "JobStatus",
    "2400": "JobLeaseDuration",
    "45000": "DiskProvisioned DiskUsage DiskUsage_RAW ExecutableSize ExecutableSize_RAW",
    "false": "ExitBySignal LeaveJobInQueue TransferErr TransferExecutable TransferIn TransferOut",
    "{number}": "ClusterId",
    "{universe}": "JobUniverse",
    "{submit}": "QDate",
    "{start}": "JobCurrentStartDate JobCurrentStartExecutingDate JobStartDate LastMatchTime",
    "{finish}": "CompletionDate EnteredCurrentStatus JobFinishedHookDone LastJobLeaseRenewal",
    "{run_seconds}": "ActivationDuration ActivationExecutionDuration CommittedTime StatsLifetimeStarter",
    "{run_seconds}.0": "CommittedSlotTime CumulativeSlotTime LastRemoteWallClockTime RemoteWallClockTime",
    "{user_cpu}.0": "CumulativeRemoteUserCpu RemoteUserCpu",
    "{system_cpu}.0": "CumulativeRemoteSysCpu RemoteSysCpu",
    "{hosts}": "MaxHosts MinHosts OrigMaxHosts",
    "{host_cores}": "CpusProvisioned MachineAttrCpus0 MachineAttrSlotWeight0 RequestCpus",
    "{host_gpus}": "GPUsProvisioned RequestGPUs",
    "{host_mib}": "MemoryProvisioned RequestMemory",
    "{host_used_kib}": "ResidentSetSize ResidentSetSize_RAW",
    "{virtual_kib}": "ImageSize ImageSize_RAW",
    "{exit_status}": "ExitCode",
    "{time_limit_seconds}": "AllowedJobDuration",
    '"{user}"': "Owner AcctGroupUser",
    '"{project}"': "AcctGroup",
    '"{user}@submit.example.org"': "User",
    '"submit.example.org#{number}.0#{submit}"': "GlobalJobId",
    '"slot1_1@{host}"': "LastRemoteHost",
    '"<127.0.0.1:9618?addrs=127.0.0.1-9618&alias={host}>#{start}#1#..."': "LastPublicClaimId",
    '"/home/{user}/{name}"': "Args Cmd Environment Err In Iwd Out UserLog",
    '"$CondorVersion: 23.9.6 synthetic $"': "CondorPlatform CondorVersion",
    '"Job"': "MyType",
    '"Machine"': "TargetType",
    '"IF_NEEDED"': "ShouldTransferFiles",
    '"ON_EXIT"': "WhenToTransferOutput",
    "(DiskUsage)": "RequestDisk",
    "((ResidentSetSize + 1023) / 1024)": "MemoryUsage",
    "(TARGET.Disk >= RequestDisk) && (TARGET.Memory >= RequestMemory) && (TARGET.Cpus >= RequestCpus) && "
    "((TARGET.FileSystemDomain == MY.FileSystemDomain) || (TARGET.HasFileTransfer))": "Requirements",
}
_AD = sorted((name, value) for value, names in _NAMES_BY_VALUE.items() for name in names.split())
_LONG = "".join(f"{name} = {value}\n" for name, value in _AD)
_BANNER = '*** Offset = 0 ClusterId = {number} ProcId = 0 Owner = "{user}" CompletionDate = {finish}\n'
_JSON = ",\n".join(f'  "{name}": ' + re.sub(r"^\(.*", r'"\\/Expr(\g<0>)\\/"', value) for name, value in _AD)


def _ads(template: str, fields: Fields) -> pa.Array:
    unasked = {name: fields[name].fill_null(0) for name in ("host_gpus", "host_mib", "time_limit_seconds")}
    return fill(template, fields | unasked | {"universe": pc.if_else(fields["hosts"] > 1, 11, 5)})


HISTORY = LogFormat(partial(_ads, _LONG + _BANNER))
LONG = LogFormat(partial(_ads, _LONG + "\n"))
JSON = LogFormat(partial(_ads, "{{\n" + _JSON + "\n}}\n"), "[\n", ",\n", "]\n")
