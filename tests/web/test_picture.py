"""The image behind `render_mode="rgb_array"`."""

from itertools import chain

import gymnasium
import numpy as np
import pytest
from moviepy import VideoFileClip
from scipy import ndimage

import dominoes_env
from dominoes_env import Game, Rules
from dominoes_env.game import draw_game
from dominoes_env.render.picture import HEIGHT, WIDTH


def count_pips(image):
    """Pips are the dark spots inside large ivory patches."""
    faces = ndimage.binary_fill_holes((image > 200).all(axis=2))
    faces = ndimage.binary_opening(faces, np.ones((9, 9)))  # lettering is thinner than this
    return ndimage.label(faces & (image < 90).all(axis=2))[1]


@pytest.mark.parametrize(
    "rules",
    [
        Rules(target_score=1),
        Rules.preset("partners", target_score=1),
        Rules(max_pip=2, hand_size=2, target_score=1),
        Rules(max_pip=9, players=4, hand_size=13, target_score=1),
        Rules(max_pip=9, hand_size=27, target_score=1),
        Rules(spinner=True, target_score=1),
        Rules(spinner=True, max_pip=9, players=4, hand_size=13, target_score=1),
    ],
    ids=[
        "duel",
        "partners",
        "double-two",
        "double-nine",
        "double-nine-duel",
        "spinner",
        "double-nine-spinner",
    ],
)
def test_every_pip_in_play_is_in_the_picture(rules):
    game, moves = Game(rules, seed=1), 0
    while True:
        if moves % 12 == 0 or game.winner is not None:
            image = draw_game(game)
            assert (image.shape, image.dtype) == ((HEIGHT, WIDTH, 3), np.uint8)
            shown = chain(game.view(0).line, *game.view(0).arms, *game.hands)
            assert count_pips(image) == sum(map(sum, shown))
        if game.winner is not None:
            break
        game.step(game.legal_actions()[-1])
        moves += 1


def test_the_pettingzoo_env_renders_a_new_array_each_time():
    env = dominoes_env.env(render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    env.step(env.view(env.agent_selection).legal_actions[0])
    assert before.shape == env.render().shape == (HEIGHT, WIDTH, 3)
    assert (before != env.render()).any()


def test_gymnasium_records_a_video(tmp_path):
    env = gymnasium.make("dominoes_agents:Dominoes-v0", episode="round", render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "videos"), lambda _: True)
    _, info = env.reset(seed=0)
    done = False
    while not done:
        _, _, done, _, info = env.step(int(info["action_mask"].argmax()))
    env.close()
    (video,) = (tmp_path / "videos").glob("*.mp4")
    with VideoFileClip(video) as clip:
        assert tuple(clip.size) == (WIDTH, HEIGHT)
        assert clip.n_frames > 2
