from jaxmaxq.commands.application import application
from jaxmaxq.commands.export import export

if __name__ == "__main__":
    application(export)()
