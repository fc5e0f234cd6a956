"""`jaxmaxq COMMAND`"""

from jaxmaxq.commands import application
from jaxmaxq.evaluate import evaluate
from jaxmaxq.train import train

app = application(train, evaluate)

if __name__ == "__main__":
    app()
