"""IPython runs this in every kernel that the tests start, so that no model is trained twice.

The two editions of a lesson train the same models, and so do other tests that run that lesson.
The first to do so trains for real. A later training counts as the same if its settings, first
weights, random state, first loss and first gradients all agree bit for bit. It then gets the
weights, the losses and the random state that the first one ended with. The results are kept for
one run of the tests. Only what `batch_loss` itself notes down along the way is not repeated.
"""


def install_train_once(shell):
    import functools
    import hashlib
    import os
    import sys
    from pathlib import Path

    def remembered(parts, compute):
        import torch

        digest = hashlib.sha256()
        for part in [torch.get_rng_state(), *parts]:
            is_tensor = isinstance(part, torch.Tensor)
            digest.update(part.detach().numpy().tobytes() if is_tensor else repr(part).encode())
        path = Path(os.environ["IPYTHONDIR"], f"{digest.hexdigest()}.pt")
        if path.exists():
            result, random_state = torch.load(path)
            torch.set_rng_state(random_state)
            return result
        result, unfinished = compute(), path.with_suffix(f".{os.getpid()}")
        torch.save((result, torch.get_rng_state()), unfinished)
        if not path.exists():
            unfinished.replace(path)
        return result

    def first_step(model, batch_loss):
        """The first loss and its gradients. The model and the random state stay as they were."""
        import torch

        state = {name: value.clone() for name, value in model.state_dict().items()}
        weights = [weight for weight in model.parameters() if weight.requires_grad]
        with torch.random.fork_rng(devices=[]):
            model.train()
            loss = batch_loss()
            gradients = torch.autograd.grad(loss, weights, allow_unused=True)
        model.load_state_dict(state)
        return [*state.values(), loss, *gradients]

    def train(real, model, batch_loss, *settings, label=None, **options):
        if sum(weight.numel() for weight in model.parameters()) > 10_000_000:  # too large to keep
            return real(model, batch_loss, *settings, label=label, **options)

        def compute():
            losses = real(model, batch_loss, *settings, label=label, **options)
            return losses, model.state_dict()

        losses, state = remembered([settings, options, *first_step(model, batch_loss)], compute)
        model.load_state_dict(state)
        model.eval()
        return losses

    def train_side_by_side(real, models, schedules, draw_ids):
        import torch

        with torch.random.fork_rng(devices=[]):
            ids = draw_ids()
            parts = [schedules, ids, models[0](ids), *(w for m in models for w in m.parameters())]
        return remembered(parts, lambda: real(models, schedules, draw_ids))

    def replace_everywhere(_cell):
        """Before each cell, since a notebook imports the library only as it runs."""
        library = [
            vars(m) for name, m in list(sys.modules.items()) if name.startswith("lecture_lib")
        ]
        for names in [shell.user_ns, *library]:
            for once in (train, train_side_by_side):
                real = names.get(once.__name__)
                if getattr(real, "__module__", "").startswith("lecture_lib") and not hasattr(
                    real, "__wrapped__"
                ):
                    names[once.__name__] = functools.wraps(real)(functools.partial(once, real))

    shell.events.register("pre_run_cell", replace_everywhere)


install_train_once(get_ipython())  # noqa: F821
del install_train_once
