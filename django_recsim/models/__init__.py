"""Our tables. None has a foreign key to the host's, so they can live on a database of their own."""

from django_recsim.models.attributes import ArticleAttribute, Attribute
from django_recsim.models.builds import Artifact, ArtifactKind, Block, Job
from django_recsim.models.campaigns import Campaign, CampaignPart, Download, PartKind, State
from django_recsim.models.catalogue import Article, ArticleUrl, FormerId, QueryShape
from django_recsim.models.conversions import Conversion, Credited, CreditRollup
from django_recsim.models.embeddings import Embedding
from django_recsim.models.experiments import Assignment, GoalRollup, Stage
from django_recsim.models.headlines import HeadlineBitmap, HeadlineBlock
from django_recsim.models.mail import (
    Mailing,
    MailingState,
    Outcome,
    Unsubscribe,
    UnsubscribeCause,
)
from django_recsim.models.pages import Map, Member, Overview, PrivacyRequest
from django_recsim.models.privacy import Erasure, OptOut
from django_recsim.models.reads import (
    BoxView,
    Depth,
    DroppedReads,
    ImportedHour,
    NewRead,
    PendingView,
    Read,
    Salt,
)
from django_recsim.models.rollups import (
    ArticleRollup,
    ContributorRollup,
    ExperimentRollup,
    PlacementRollup,
    ProxyRollup,
    ReadRollup,
    RouteRollup,
)
from django_recsim.models.rules import Experiment, Rule, RuleKind
from django_recsim.models.segments import SampledMember, Segment
from django_recsim.models.totals import Total, TotalName
