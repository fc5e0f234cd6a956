from jaxmaxq.commands.application import application
from jaxmaxq.commands.preview import preview

if __name__ == "__main__":
    application(preview)()
