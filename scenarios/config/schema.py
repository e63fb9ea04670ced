"""Every key of a scenario, with its range, its default and its meaning."""

import math
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    field_serializer,
    field_validator,
    model_validator,
)

from siotsim.agents.attacks.tactics import Tactics
from siotsim.agents.hslcca.selector import SelectorTraining
from siotsim.agents.social.strength import StrengthParameters
from siotsim.core.parameters import (
    AS_GIVEN,
    FileName,
    Hours,
    PositiveHours,
    Probability,
    Section,
    is_plugin,
    to_hours,
    to_list,
)
from siotsim.scenarios.config.generators import graph_source, is_generator
from siotsim.scenarios.config.mobility import MobilityParameters
from siotsim.scenarios.config.relations import RelationParameters
from siotsim.scenarios.config.service import Cost, ServiceKeys
from siotsim.scenarios.config.sweep import SweepTable
from siotsim.scenarios.config.trust import Label, Trust, named
from siotsim.scenarios.config.workflow import Workflow

MOST_OBJECTS = 1_000_000
DEFAULT_DURATION = 200.0
SELECTORS = ("auto", "tass", "trust", "hslcca", "random", "ideal")


def _in_order(span: list[float]) -> list[float]:
    if len(span) != 2 or span[0] > span[1]:
        raise ValueError("give two values, the lower first, in square brackets")
    return span


def _ids(value: Any) -> list[Any]:
    return [str(item) if type(item) is int else item for item in to_list(value)]


Span: TypeAlias = Annotated[
    list[Hours], BeforeValidator(to_list), AfterValidator(lambda span: span and _in_order(span))
]


class WorldKeys(Section):
    """The objects, their services and their requests."""

    objects: int = Field(default=400, ge=2, le=MOST_OBJECTS)
    """How many objects there are. A table, data set, trace, log or graph file brings its own."""
    services: int = Field(default=4, ge=1, le=1000)
    """How many kinds of service there are. They are dealt evenly to the providers."""
    providers: Literal["all"] | Annotated[int, Field(ge=1)] = "all"
    """How many objects offer a service. The attackers' share is kept among them."""
    request_rate: float = Field(default=1, gt=0)
    """Requests an object an hour, at Poisson times, each for a service drawn at random."""
    candidates: int = Field(default=10, ge=1, le=1000)
    """How many providers a request finds, at most."""
    discovery: Literal["auto", "nearest", "uniform", "friends"] = "auto"
    """The "nearest" providers, a "uniform" sample of those in reach, or those found through
    "friends", within network.hops. "auto" is nearest where every object has a fixed position."""
    quality: Annotated[list[Probability], BeforeValidator(to_list), AfterValidator(_in_order)] = (
        Field(default=[0.7, 0.95])
    )
    """The range from which an honest provider's chance of success is drawn."""
    noise: Probability = 0
    """The chance that a requester misjudges an outcome."""
    service_time: Hours = to_hours("3s")
    """How long a service takes. An object's next request waits until it is over."""
    table: FileName = ""
    """Your own objects: id and any of services, quality, malicious, x, y, joins, leaves, community,
    class, interests, request_value and graded_outcomes. Other columns are attributes too."""
    dataset: FileName = ""
    """The folder of the Santander or the SIGCOMM 2009 data set, which brings the objects."""
    attributes: dict[str, Annotated[int, Field(ge=1, le=100_000)]] = Field(
        default={}, max_length=100
    )
    """Attributes to deal at random, each with its number of values, as in {community = 4,
    class = 3, interests = 12}. An object gets up to three interests."""


class Social(StrengthParameters):
    """Where social strength and friendships come from, and how they change."""

    log: FileName = ""
    """A usage log: a CASAS file or folder, or a table with time, user and object. With no other
    source of friendships, a synthetic log is made."""
    columns: dict[str, str] = Field(default={})
    """The log's own names for its columns, such as {time = "timestamp"}."""
    positions: FileName = ""
    """The objects' places: JSON, or a table with id, x and y."""
    graph: Annotated[str, AS_GIVEN, AfterValidator(graph_source)] = ""
    """A graph file, or a networkx generator such as "barabasi_albert_graph(m=5)"."""
    relations: bool = False
    """Whether friendships come from the five SIoT relations; see [relations]."""
    decay: float = Field(default=0, ge=0)
    """How fast social strength fades during a run, an hour."""
    per_success: Probability = 0
    """How much of the gap to full strength a successful service closes."""
    per_meeting: Probability = 0.2
    """The same for ten minutes in contact, with a trace or with mobility."""
    update: PositiveHours = 1
    """How often changing strengths and friendships are brought up to date."""


class NetworkKeys(Section):
    """How recommendations travel."""

    exchange: Literal["on_demand", "periodic", "central"] = "on_demand"
    """Ask friends before each request, or once a period, or ask a central server."""
    hops: int = Field(default=1, ge=1, le=4)
    """How far a question travels. At 2, each friend that is asked asks its own friends too."""
    servers: int = Field(default=1, ge=1, le=100)
    """How many fog servers a central exchange or a global model has. Each hears its own objects."""
    latency: Hours = to_hours("50ms")
    """The mean delay of a message. Delays are exponential."""
    loss: Probability = 0
    """The chance that a message is lost."""
    deadline: PositiveHours = to_hours("1s")
    """How long a trustor waits for replies."""
    period: PositiveHours = 10
    """For the periodic exchange: the time between rounds."""
    refresh: PositiveHours = 1
    """For global models: how often everyone's opinions are collected."""
    outage: Span = Field(default=[])
    """When the server of a central exchange or a global model is down: [from, until]."""
    contacts: FileName = ""
    """A contact trace, which brings the objects and says who can reach whom."""
    linger: Hours = 0
    """With a trace: how long two objects stay in reach after a contact, over the local network."""


class Churn(Section):
    """Objects that come and go."""

    joining: Probability = 0
    """The share of objects that are absent at first, and join at a random time."""
    leaving: Probability = 0
    """The share of objects that leave for good at a random time."""


class Group(Tactics):
    """A population of attackers. Keys that it leaves out come from [attack]."""

    share: float = Field(gt=0, le=1)
    """Its share of all objects."""


class Attack(Tactics):
    """The attackers."""

    share: Probability = 0.2
    """The share of objects that attack."""
    placement: Literal["random", "hubs", "victim"] = "random"
    """Who attacks: anyone, those with the most friends, or those closest to the victims."""
    among: dict[str, Label] = Field(default={})
    """The attributes that an attacker must have, such as {class = "phone"}."""
    victims: Annotated[list[str], BeforeValidator(_ids)] = Field(default=[])
    """The ids of the objects that bad-mouthing, discrimination and forged friends aim at."""
    groups: list[Group] = Field(default=[], max_length=100)
    """Mixed populations, as [[attack.groups]] tables, each with a share and any of the keys from
    kinds to parameters. If attack.share is set too, their shares are scaled to add up to it."""

    @model_validator(mode="after")
    def _share_of_groups(self) -> Self:
        if self.groups and "share" not in self.model_fields_set:
            total = round(math.fsum(group.share for group in self.groups), 12)
            if total > 1:
                raise ValueError(f"the groups' shares add up to {total:g}. Keep them within 1")
            vars(self)["share"] = total  # derived, so it does not count as set
        return self

    @field_serializer("groups")
    def _own_keys_only(self, groups: list[Group]) -> list[dict[str, Any]]:
        return [group.model_dump(exclude_unset=True) for group in groups]

    def tactics(self) -> list[Tactics]:
        """Each group's tactics in full."""
        own = [group.model_dump(exclude_unset=True, exclude={"share"}) for group in self.groups]
        shared = self.model_dump(include=set(Tactics.model_fields))
        return [Tactics.model_validate(shared | keys) for keys in own or [{}]]


class SelectorKeys(Section):
    """How a requester chooses among its candidates."""

    kind: Annotated[str, named(SELECTORS)] = "auto"
    """tass (eq. 12), trust (by trust alone), hslcca, random, ideal (knows the truth), or a plug-in
    as "my_module:MySelector". auto is tass for the tass model, and trust for the others."""
    trust_weight: Probability = Field(default=0.8, alias="lambda")
    """λ of eq. 12: the weight of trust against social strength, or against HSLCCA similarity."""
    explore: Probability = 0
    """The chance of picking at random. A model that explores by itself turns this off."""
    parameters: dict[str, JsonValue] = Field(default={})
    """The parameters of a plug-in selector."""
    hslcca: SelectorTraining = Field(default_factory=lambda: SelectorTraining.model_validate({}))


class Metrics(Section):
    """What is measured. None of this changes what happens in a run."""

    intervals: int = Field(default=50, ge=1, le=10_000)
    """How many rows the series has."""
    panel: int = Field(default=2000, ge=0, le=10**8)
    """About how many pairs of trustor and candidate are looked at when an interval ends."""
    threshold: Probability = 0.5
    """A candidate that is trusted less than this counts as flagged, for precision and recall."""
    watch: Annotated[list[str], BeforeValidator(_ids), Field(max_length=8)] = Field(default=[])
    """The ids of providers in which trust is followed over time. "auto" stands for an honest one,
    and one of each group of attackers."""


class Record(Section):
    """What is written. None of this changes the summary or the series."""

    requests: bool = True
    """Whether to write every request to requests.parquet."""
    trust: bool = True
    """Whether to write the panel to trust.parquet."""
    candidates: bool = False
    """Whether to write every candidate of every honest request, with its features and its truth,
    to candidates.parquet."""


class Scenario(Section):
    """A time is a number of hours, or text such as "90s", "5min" or "3d"."""

    name: str = Field(default="default", max_length=200)
    """The title of reports. By default, the file's name."""
    description: str = Field(default="", max_length=2000)
    """What the scenario shows."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """The seed of all random draws."""
    replicate: int = Field(default=0, ge=0, lt=2**32)
    """Which of the seed's independent replicates this is."""
    duration: Literal["auto"] | Annotated[PositiveHours, Field(le=1e7)] = "auto"
    """How long the run lasts. "auto" is 200 hours, or the length of a trace."""
    world: WorldKeys = Field(default_factory=WorldKeys)
    service: ServiceKeys = Field(default_factory=ServiceKeys)
    social: Social = Field(default_factory=Social)
    relations: RelationParameters = Field(default_factory=RelationParameters)
    mobility: MobilityParameters = Field(default_factory=MobilityParameters)
    churn: Churn = Field(default_factory=Churn)
    network: NetworkKeys = Field(default_factory=NetworkKeys)
    cost: Cost = Field(default_factory=Cost)
    workflow: Workflow = Field(default_factory=Workflow)
    attack: Attack = Field(default_factory=Attack)
    trust: Trust = Field(default_factory=Trust)
    selector: SelectorKeys = Field(default_factory=SelectorKeys)
    metrics: Metrics = Field(default_factory=Metrics)
    record: Record = Field(default_factory=Record)
    sweep: SweepTable = Field(default_factory=SweepTable)

    @field_validator("name", mode="before")
    @classmethod
    def _name_is_text(cls, name: Any) -> Any:
        return str(name) if type(name) in (int, float) else name

    @model_validator(mode="after")
    def _one_source_each(self) -> Self:
        social, world = self.social, self.world
        _at_most_one(
            "friendships",
            {"social.log": social.log, "social.graph": social.graph}
            | {"social.relations": social.relations and not world.dataset}
            | {"world.dataset": world.dataset},
        )
        _at_most_one("contacts", self._contact_sources())
        _at_most_one("objects", {"world.table": world.table, "world.dataset": world.dataset})
        service = self.service
        _at_most_one(
            "qualities", {"service.measured": service.measured, "service.table": service.table}
        )
        return self

    def _contact_sources(self) -> dict[str, object]:
        traces = {"network.contacts": self.network.contacts, "mobility.trace": self.mobility.trace}
        return {**traces, "mobility.model": self.mobility.model != "none"}

    @property
    def roams(self) -> bool:
        """Whether objects reach only those that they are in contact with."""
        return any(self._contact_sources().values())

    @property
    def selector_kind(self) -> str:
        """The selector, with "auto" worked out."""
        if self.selector.kind != "auto":
            return self.selector.kind
        return "tass" if self.trust.model == "tass" else "trust"

    def input_files(self) -> list[str]:
        """The data files and folders that the scenario reads."""
        social, world = self.social, self.world
        graph = "" if is_generator(social.graph) else social.graph
        files = world.table, world.dataset, social.log, social.positions, self.network.contacts
        more = self.mobility.trace, graph, self.service.table, self.service.measured
        return list(dict.fromkeys(filter(None, (*files, *more))))

    def by_group(self) -> list[Self]:
        """The scenario as each of trust.groups has it, and then as the other objects do."""
        if not self.trust.groups:
            return [self]
        return [self.model_copy(update={"trust": each}) for each in self.trust.by_group()]

    def plugins(self) -> list[tuple[str, str, dict[str, Any]]]:
        """The users' classes that the scenario runs, each with its table and its parameters."""
        classes = [
            *((each.model, "trust", each.parameters) for each in self.trust.by_group()),
            (self.selector.kind, "selector", self.selector.parameters),
            *((each.plugin or "", "attack", each.parameters) for each in self.attack.tactics()),
        ]
        return [each for each in classes if is_plugin(each[0])]

    def plugin_names(self) -> list[str]:
        """Their names."""
        return [name for name, *_ in self.plugins()]


def _at_most_one(what: str, sources: dict[str, object]) -> None:
    if len(given := [key for key, value in sources.items() if value]) > 1:
        raise ValueError(f"{given[0]} and {given[1]} both give the {what}. Keep one")
