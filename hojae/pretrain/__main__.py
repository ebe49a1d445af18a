from hojae.data.command import new_app, run
from hojae.pretrain.command import pretrain

if __name__ == "__main__":
    app = new_app()
    app.command()(pretrain)
    run(app, "accelerate launch -m hojae.pretrain")
