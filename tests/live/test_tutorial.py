"""Follows docs/tutorial.md from an empty folder, with its own code, commands and output."""

import re

from tests.live.manual import PASSWORD, Project, assert_shows, sections
from tests.live.services import wait_for


def send_newsletter(tab, origin, text):
    """Do in the admin what the text's numbered list says."""
    tab.goto(origin + re.search(r"Go to <http://[^/]+(.*?)>", text)[1])
    tab.get_by_label("Username").fill("admin")
    tab.get_by_label("Password:").fill(PASSWORD)
    tab.get_by_role("button", name="Log in").click()
    for verb, label, value in re.findall(r"(says )?\*\*(.+?)\*\*(?: to `(.+?)`)?", text):
        if verb:
            tab.get_by_text(label, exact=True).wait_for()
        elif value:
            tab.get_by_label(f"{label}:").fill(value)
        else:
            link, button = (tab.get_by_role(role, name=label) for role in ("link", "button"))
            with tab.expect_navigation():
                link.or_(button).click()


def test_the_tutorial_leads_from_an_empty_folder_to_a_mailed_newsletter(chromium, tmp_path):
    project, tab, steps = Project(tmp_path), chromium(), sections("tutorial.md")
    del steps["Install django-recsim"]  # test_install.py installs from a wheel and from a git URL.
    mailing, personal_box = steps.pop("Send a newsletter"), steps.pop("See a personal box")
    for text in steps.values():
        project.follow(text, tab)

    instructions, _, mail = mailing.partition("```text\n")
    project.follow(instructions)
    [schedule] = re.findall(r"```sh\n(.*)\n", steps["Keep the models up to date"])
    with project.serving(), project.terminal(schedule) as printed:
        send_newsletter(tab, project.origin, instructions)
        wait_for(lambda: printed().count("\nTo: ") == 6, seconds=90)
        assert_shows(mail.partition("```")[0], printed())
        project.follow(personal_box, tab)
    assert "no issues" in project.run("python manage.py check")
