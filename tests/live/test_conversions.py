"""A reader of the example site meets the paywall and subscribes, and an editor sees the figures."""

from tests.live.test_demo import Paper, demo_in


def test_a_double_click_on_subscribe_counts_once_and_credits_the_story_behind_the_wall(
    tmp_path, chromium
):
    with demo_in(tmp_path) as site:
        paper = Paper(site, tmp_path)
        editor = chromium()
        paper.sign_in(editor, "editor")

        def subscriptions():
            editor.goto(f"{site}/admin/django_recsim/overview/")
            row = editor.locator("#conversions").get_by_role("row", name="subscribed")
            return int(row.get_by_role("cell").nth(1).inner_text())

        before = subscriptions()
        [story, *_] = paper.values("SELECT id FROM news_story WHERE premium AND NOT sensitive")
        page = chromium()
        page.goto(f"{site}/privacy/")
        page.get_by_label("Remember what I read").check()
        page.get_by_role("button", name="Save").click()
        with page.expect_response("**/recsim/view/"):
            page.goto(f"{site}/story/{story}/x/")
        page.locator(".wall").get_by_role("button", name="Subscribe").dblclick()
        page.get_by_role("button", name="Sign out").wait_for()
        assert not page.locator(".wall").count()
        [conversion] = page.request.get(f"{site}/recsim/privacy/history/").json()["conversions"]
        assert (conversion["kind"], conversion["value"]) == ("subscribed", "4.99")
        # If the schedule has just counted a group that it completed, the credit has moved there.
        if credit := conversion["credit"]:
            assert credit["article"] == f"news.story:{story}"
        else:
            waiting = "SELECT id FROM django_recsim_conversion WHERE pending AND kind = ?"
            assert not paper.values(waiting, "subscribed")
        assert subscriptions() == before + 1

        for name in ("Boxes", "Campaigns", "Stories"):
            table = editor.locator(".module", has_text=f"{name} that convert")
            assert "has credit yet" not in table.inner_text()
        table.get_by_role("link").first.click()
        assert editor.get_by_role("row", name="subscribed").is_visible()

        page.goto(f"{site}/privacy/")
        page.get_by_role("button", name="Erase my history").click()
        page.get_by_text("1 read was erased.").wait_for()
        assert subscriptions() == before
