from instance_types.zones import zones


def test_hpc_types_are_sold_in_one_zone_and_common_ones_in_all():
    assert zones("us-east-2", "hpc6a.48xlarge") == ("use2-az2",)
    assert zones("US-East-2", "M5.large") == ("use2-az1", "use2-az2", "use2-az3")


def test_what_is_unknown_has_no_zones():
    assert zones("us-east-2", "zz9.large") == zones("us-gov-west-1", "m5.large") == ()
