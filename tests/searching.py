"""What the tests of the searches on the server and in the browser share."""

# Each headline, and the searches that must find it and no other.
SEARCHES = {
    "Zürich votes": ["zurich", "ZÜRICH", "Zu\u0308rich", "votes  rich", "“zurich votes”"],
    "Geneve by night": ["Genève"],
    "Große Straße": ["grosse strasse", "STRAẞE"],
    "Tromsø and Łódź": ["tromso lodz"],
    "Cœur d’Ærø": ["coeur d'aero"],
    'The mayor\'s "big" plan': ["mayor’s", "mayor´s “big” plan", "'s \"big"],
    "‘We won’t go’, they say": ["won't", "'we won't go', they", "‘We won’t go’"],
    "ΣΕΙΣΜΌΣ στην Αθήνα": ["σεισμος", "ΣΕΙΣ", "αθηνα"],
    "Ёлка в Москве": ["елка МОСКВ"],
    "İstanbul ve Iğdır": ["istanbul igdir"],
    "أَخْبَارُ مِصْـــر ٢٠٢٧": ["اخبار مصر", "2027"],
    "שָׁלוֹם": ["שלום"],
    "ＮＨＫがﾊﾞｽを調査": ["nhk", "バス", "調査\u3000ＮＨＫ"],
    "東京でパスを発売": ["パス", "東京"],
    "北京今天下雪": ["下雪", "雪"],
    "한국 경제": ["한국", "경"],
    "काम की बात": ["काम"],
    "कम बारिश": ["कम"],
    "Bundes\xadtags\xadwahl 3–1": ["tagswahl", "3-1"],
    "Up 100% at a_b\\c": ["%", "_", "\\"],
}
UNMATCHED = ["zurich night", '"votes zurich"', "하", "ハス", "qqq"]
