"""The four worlds. They were fixed before any learning from box views was tuned on them.

The numbers are plausible guesses, and are fitted to no real site. Do not change one to help a
method. Add a world instead.
"""

from dataclasses import dataclass

HOUR = 3600
DAY = 24 * HOUR
DAYS, SCORED_DAYS = 5, 2
# The site has published for this long before its first read is logged.
ARCHIVE_DAYS = 10
SECTIONS = 8
READERS = 1_200
VISITS_A_DAY = 1_050
BOX_SIZE = 5


@dataclass(frozen=True)
class World:
    """What differs between sites. Every world has some of everything."""

    #: The probability that a reader looks at each slot of a box.
    position_bias: tuple[float, ...]
    #: The odds of a click on an ordinary new article. It sets only the level of the click rate.
    base_odds: float
    articles_a_day: int = 40
    #: Interest in a typical article halves in this time.
    half_life_hours: float = 24
    #: The share of unprompted reads that begin at the front page. The rest come from outside.
    front_page_share: float = 0.65
    #: The Dirichlet parameter of a reader's taste for sections. A lower one gives narrower tastes.
    taste_breadth: float = 1.5
    #: The next three multiply the odds of a click.
    same_section_boost: float = 1.5
    same_story_boost: float = 2.5
    followed_story_boost: float = 2
    clickbait_share: float = 0.06


WORLDS = {
    # A busy daily, where popularity mostly shows what the editor chose.
    "front-page": World(
        position_bias=(0.9, 0.7, 0.55, 0.45, 0.4),
        base_odds=0.08,
        articles_a_day=60,
        half_life_hours=16,
        front_page_share=0.95,
    ),
    # A magazine, whose readers each care for one or two sections.
    "tastes": World(
        position_bias=(0.8, 0.75, 0.7, 0.65, 0.6),
        base_odds=0.03,
        articles_a_day=30,
        half_life_hours=60,
        front_page_share=0.4,
        taste_breadth=0.2,
    ),
    # A paper of record, whose readers want more of the stories that they follow.
    "stories": World(
        position_bias=(0.95, 0.65, 0.45, 0.35, 0.3),
        base_odds=0.07,
        half_life_hours=36,
        same_story_boost=7,
        followed_story_boost=6,
    ),
    # A tabloid, read on phones, where few readers look beyond the first slots.
    "clickbait": World(
        position_bias=(1, 0.55, 0.35, 0.25, 0.2),
        base_odds=0.09,
        articles_a_day=50,
        front_page_share=0.5,
        same_story_boost=1.8,
        clickbait_share=0.3,
    ),
}
