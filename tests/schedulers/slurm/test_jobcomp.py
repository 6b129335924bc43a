from tests.logs.builders import picked


def test_jobcomp_is_not_misled_by_names_or_by_its_request(parse):
    parsed = parse(
        "JobId=9 UserId=ann(5) GroupId=lab(6) Name=redo JobId=1 ProcCnt=2 JobState=PENDING Partition=cpu "
        "TimeLimit=90 StartTime=2026-03-02T12:00:00 EndTime=2026-03-02T12:10:00 NodeList=n[1-2] NodeCnt=2 "
        "ProcCnt=64 WorkDir=/my work ReservationName= Tres=cpu=2,mem=4G,node=1 Account=lab ExitCode=0:9 \n"
    )
    names = ("job_id", "user", "state", "num_cores", "num_hosts", "time_limit_seconds", "exit_status")
    assert picked(parsed, *names) == ("9", "ann", "REQUEUED", 64, 2, 5400, 137)
