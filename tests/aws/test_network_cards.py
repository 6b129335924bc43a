from moto.ec2.models.instance_types import INSTANCE_TYPES

from instance_types.zones import zones
from pipeline.aws.parallelcluster import has_several_network_cards


def test_the_types_with_several_network_cards_are_those_that_aws_lists():
    names = [name for name in INSTANCE_TYPES if zones("us-east-1", name) or zones("us-east-2", name)]
    several = {name for name in names if INSTANCE_TYPES[name]["NetworkInfo"]["MaximumNetworkCards"] > 1}
    assert set(filter(has_several_network_cards, names)) == several > {"hpc7a.96xlarge"}
