from jaxmaxq.commands.application import application
from jaxmaxq.commands.compare import compare

if __name__ == "__main__":
    application(compare)()
