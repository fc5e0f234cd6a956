from jaxmaxq.commands.application import application
from jaxmaxq.commands.evaluate import evaluate

if __name__ == "__main__":
    application(evaluate)()
