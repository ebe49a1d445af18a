from hojae.data.command import new_app

commands = new_app()
