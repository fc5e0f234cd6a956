from jaxmaxq.commands.application import application
from jaxmaxq.commands.reproduce import reproduce

if __name__ == "__main__":
    application(reproduce)()
