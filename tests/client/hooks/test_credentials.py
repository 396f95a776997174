"""A credential in a command or a file reaches the client intact, and never reaches Slack."""

import json

import pytest

from signoff.agents.schemas.masking import MASK
from signoff.client.hooks.credentials import credentials_in
from tests.client.hooks.laptop import card_of, finish
from tests.support.world import MORGAN

KEY = "Zq81xw7Lk29vBn45"


def posted(world):
    return json.dumps(world.slack.calls)


@pytest.mark.parametrize("padding", [0, 70], ids=["whole", "where the title is cut"])
def test_the_hooks_own_token_is_masked(lite, laptop, padding):
    token = laptop.environment["SIGNOFF_TOKEN"]
    hook = laptop.start(laptop.shell(f"git push {'x' * padding} -o {token}"))
    assert f"-o {MASK}" in card_of(lite, hook).text
    lite.click(MORGAN, "Approve")
    assert finish(hook).allows
    lite.settle()
    assert lite.thread.state.info.request.endswith(f"-o {MASK}")
    assert "git push" in posted(lite)
    assert token[:20] not in posted(lite)


def test_an_edit_around_a_masked_variable_reaches_the_client_with_its_value(lite, laptop):
    laptop.environment["DEPLOY_PASSWORD"] = KEY
    hook = laptop.start(laptop.shell(f"git push -o {KEY} origin main"))
    card_of(lite, hook)
    lite.edit(MORGAN, command=f"git push -o {MASK} origin next")
    said = finish(hook).output["hookSpecificOutput"]
    assert said["updatedInput"] == {"command": f"git push -o {KEY} origin next"}
    assert KEY not in posted(lite)


@pytest.mark.parametrize("more", [0, 4000], ids=["short", "too long to keep whole"])
def test_a_dotenv_files_credentials_are_masked_in_its_diff(lite, laptop, more):
    text = f'PORT=80\r\nexport STRIPE_KEY="{KEY}"\r\n' + "# A comment\r\n" * more
    (laptop.project / "deploy/.env.local").write_bytes(text.encode())
    given = {"file_path": "deploy/.env.local", "old_string": "PORT=80", "new_string": "PORT=81"}
    card = card_of(lite, laptop.start(laptop.event("Edit", given)))
    assert "PORT=81" in card.text
    assert f'STRIPE_KEY="{MASK}"' in card.text
    lite.slack.click(MORGAN, card, "View all")
    assert KEY not in posted(lite)


def found(command, **environment):
    body = {"arguments": {"command": command}, "paths": [], "facts": {}}
    return credentials_in(body, environment)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("GITHUB_TOKEN", KEY),
        ("AWS_SECRET_ACCESS_KEY", KEY),
        ("PGPASSWORD", KEY),
        ("TF_TOKEN_app_terraform_io", KEY),
        ("npm_config__authToken", KEY),
        ("API_AUTH", f"Bearer {KEY}"),
        ("SIGNING_KEY", f"-----BEGIN PRIVATE KEY-----\n{KEY}\n-----END PRIVATE KEY-----\n"),
        ("DATABASE_URL", f"postgresql://app:{KEY}@db/app"),
    ],
)
def test_a_variables_credential_is_named_only_if_the_call_has_it(name, value):
    assert found(f"echo '{value}'", **{name: value}) == [KEY]
    assert found("git push", **{name: value}) == []


@pytest.mark.parametrize("token", [f"ghp_{KEY * 2}", f"sk-ant-{KEY * 2}", f"signoff_{'0a' * 32}"])
def test_a_well_known_kind_of_token_needs_no_variable(token):
    assert found(f"curl -H 'Authorization: Bearer {token}'") == [token]


def test_what_an_approver_needs_to_read_is_not_masked(tmp_path):
    (key_file := tmp_path / "id_ed25519").touch()
    environment = {
        "POSTGRES_PASSWORD": "postgres",
        "SSH_KEY": str(key_file),
        "KMS_KEY_ID": "alias/prod-2",
        "GIT_AUTHOR_EMAIL": "riley2@example.com",
        "MAX_TOKENS": "10000000",
    }
    command = "A_TOKEN=--force2 git push https://a:prod-eu-1@host sk-learn-migration-for-the-team"
    assert found(" ".join([command, *environment.values()]), **environment) == []
